"""Stand-ins for a judge that need no key: the guard's own claim checker and reranker."""

import math
from dataclasses import replace

from guard.checks.case import Case
from guard.checks.citation.grounds import VERDICTS
from guard.checks.gate.queries import queries
from guard.core.errors import ModelError
from guard.core.findings import Check
from guard.core.turn import Draft, Passage, Terms, Turn
from guard.evals.metrics import Verdicts
from guard.evals.run import FAITHFULNESS, PRECISION, RECALL, RELEVANCY, STAND_IN
from guard.runtime.library import Guard
from guard.runtime.local_models import checker_model
from guard.scoring.models import load_reranker, prepared_name
from guard.text.sentences import sentences
from guard.text.tokens import content_words
from guard.text.windows import windows

# A logit. A passage this far from the question and its reference is read only if no nearer one helps.
_UNRELATED = -3.0
_FRAGMENT_WORDS = 4
_HOW = {
    FAITHFULNESS: "each sentence of the answer is checked against the passages",
    RELEVANCY: "a reranker's probability that the answer fits the question, in place of the cosine",
    PRECISION: "a passage is useful if it alone supports a sentence of the reference",
    RECALL: "each sentence of the reference is checked against the passages",
}


class LocalGrader:
    def __init__(self, guard: Guard) -> None:
        self._guard, settings = guard, guard.settings
        self._nli, self._reranker = checker_model(settings), settings.gate.model
        self._device = settings.device

    def prepare(self, metric: str) -> str:
        model = self._reranker if metric == RELEVANCY else self._nli
        return f"{STAND_IN}: {_HOW[metric]} ({prepared_name(model, self._device)})"

    def claims(self, text: str, turn: Turn) -> Verdicts:
        found = self._assess(text, turn, Check.FAITHFULNESS).findings.faithfulness
        return [(claim.text, claim.supported) for claim in found.claims] if found else []

    def useful(self, reference: str, turn: Turn) -> list[bool]:
        if not self._assess(reference, turn).states_fact:
            raise ModelError("The reference states no claim.")
        wanted = f"{queries(turn)[-1]} {reference}"

        def helps(passage: Passage) -> bool:
            alone = replace(turn, passages=(passage,), facts=())
            return any(supported for _, supported in self.claims(reference, alone))

        near = [self._fit(wanted, each.text) >= _UNRELATED and helps(each) for each in turn.passages]
        return near if any(near) else [helps(each) for each in turn.passages]

    def relevancy(self, answer: str, turn: Turn) -> float:
        if not self._assess(answer, turn).states_fact:
            return 0.0
        logit = max(self._fit(query, _spelt_out(answer, turn)) for query in queries(turn))
        return (1 + math.tanh(logit / 2)) / 2

    def _assess(self, text: str, turn: Turn, only: Check | None = None) -> Case:
        return self._guard.assess(Case(turn, Terms(""), Draft(text)), only)

    def _fit(self, query: str, text: str) -> float:
        return max(load_reranker(self._reranker, self._device).score(query, list(windows(text))))


def _spelt_out(answer: str, turn: Turn) -> str:
    """A reranker cannot tell what "Yes." or "14 days." is about."""
    words, asked = set(content_words(answer)) - VERDICTS, set(content_words(turn.question))
    if len(words) > _FRAGMENT_WORDS:
        return answer
    said = (text[start:end] for text in turn.evidence for start, end in sentences(text))
    sources = [sentence for sentence in said if words <= set(content_words(sentence))]
    source = max(sources, key=lambda each: len(asked.intersection(content_words(each))), default="")
    return f"{answer} {source}".strip()
