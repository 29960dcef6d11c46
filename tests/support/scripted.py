"""Scripted verdicts in place of the local models, for tests of what the guard does with a verdict."""

from guard.core.findings import Relevance
from guard.core.weighing import Verdict
from guard.runtime import scorers
from guard.text.tokens import content_words
from tests.support.models import Blind

RISKS = {"unicorn": 0.99, "perhaps": 0.6}


class Marked(Blind):
    """A claim's risk is that of the marked word in it."""

    name = "marked"

    def weigh(self, question, briefs):
        said = (brief.claim.lower() for brief in briefs)
        return [Verdict(max((RISKS[word] for word in RISKS if word in claim), default=0.0)) for claim in said]


def shared_words(settings, turn, enough):
    """From -10 to 10, by the share of the question's words that the best passage has."""
    asked = set(content_words(turn.question))
    shares = [len(asked.intersection(content_words(text))) / len(asked) for text in turn.evidence]
    return Relevance(20 * max(shares) - 10, "shared words")


def script(monkeypatch):
    """There is no embedder, so every sentence is a fact."""
    stand_ins = {
        "relevance_of": shared_words,
        "load_gate": lambda settings: None,
        "load_checker": lambda model, device: Marked(),
        "checker_model": lambda settings: Marked.name,
        "prepared_checker": lambda model, device: model,
        "embedder_of": lambda settings: None,
        "has_embedder": lambda settings: False,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(scorers, name, stand_in)
