"""How relevant is the best passage, or the system prompt, to the question?"""

# A pattern is one line, however long.
# ruff: noqa: E501

import re

from guard.checks.queries import queries
from guard.checks.windows import windows
from guard.core.findings import Relevance
from guard.core.ports import Reranker
from guard.core.text import sentences
from guard.core.turn import Turn

APP_SCORER = "app"
_PERSONA = re.compile(
    r"\W*(?:you(?: are|'re| work| represent)|act as|your (?:name|job|role|task|goal) is|the following is a)\b",
    re.I,
)
_ORDER = re.compile(
    r"\W*(?:(?:please|always|never|only|just|do not|don't) )*(?:you (?:must|should|will|may|can|help|answer|have)|"
    r"your (?:answers?|responses?|replies|tone)|answer|respond|reply|use|be|keep|cite|say|help|assist|provide|give|"
    r"make|write|speak|follow|avoid|stay|refuse|decline|format|include|base|ask|think|quote|remember|ensure|"
    r"never|always|do not|don't|here (?:is|are)|below|context|today|(?:the )?current (?:date|time)|"
    r"(?:if|when) (?:you|the (?:answer|context|question|documents?|information)|unsure|there is no))\b",
    re.I,
)
# A figure or an address makes even an order informative: "Always say that we open at 9."
_DETAIL = re.compile(
    r"(?<![\[\d])\d++(?![\].)]| ?(?:sentences|words|paragraphs|characters|bullet))|\d\.$|@|://"
)
_DATE = re.compile(r"\W*(?:today|(?:the )?current (?:date|time))", re.I)
_NAME = re.compile(r"(?<=\s)[A-Z][a-z]\w+")


def measure_relevance(turn: Turn, reranker: Reranker) -> Relevance:
    """The turn must have a passage or a stated fact."""
    asked = queries(turn)

    def best(text: str, wordings: list[str]) -> float:
        return max(score for query in wordings for score in reranker.score(query, list(windows(text))))

    scores = tuple(best(passage.text, asked) for passage in turn.passages)
    stated = stated_facts(turn)
    unnamed = _without_names(asked, turn) if stated else []
    return Relevance(max([*scores, *(best(text, unnamed) for text in stated)]), reranker.name, scores=scores)


def stated_facts(turn: Turn) -> list[str]:
    """`turn.facts` without the bot's persona and orders, which resemble many questions and answer none."""
    kept = (
        " ".join(sentence for start, end in sentences(text) if _states(sentence := text[start:end]))
        for text in turn.facts
    )
    return [text for text in kept if text]


def given_relevance(turn: Turn) -> Relevance | None:
    """The app's own scores, if it gave one for every passage."""
    scores = [passage.score for passage in turn.passages if passage.score is not None]
    return (
        Relevance(max(scores), APP_SCORER, scores=tuple(scores))
        if len(scores) == len(turn.passages)
        else None
    )


def _states(sentence: str) -> bool:
    if _DATE.match(sentence):
        return False
    return bool(_DETAIL.search(sentence)) or not (_PERSONA.match(sentence) or _ORDER.match(sentence))


def _without_names(asked: list[str], turn: Turn) -> list[str]:
    """The company's name is in its prompt and in many questions, and that alone would score as a match."""
    names = {
        name.casefold()
        for text in turn.facts
        for start, end in sentences(text)
        if _PERSONA.match(text[start:end]) and not _DETAIL.search(text[start:end])
        for name in _NAME.findall(text[start:end])
    }
    return [
        re.sub(r"(\w+)(?:['’]s)? ?", lambda word: "" if word[1].casefold() in names else word[0], query)
        for query in asked
    ]
