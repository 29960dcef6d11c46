"""The local checker: how likely is it that a statement does not follow from the evidence?"""

from collections.abc import Sequence
from functools import lru_cache, reduce

from guard.checks.conversation.reply import Reader
from guard.checks.faithfulness.briefs import Briefs, code_in
from guard.checks.faithfulness.meaning import risks_by_meaning
from guard.core.findings import Claim, Faithfulness, answer_risk
from guard.core.roles import Embedder
from guard.core.turn import Turn
from guard.core.weighing import Checker, Verdict
from guard.text.language import foreign_language
from guard.text.markdown import Form, Piece

# From this risk a claim counts as unsupported.
UNSUPPORTED = 0.5
# A stream is checked again with each new sentence.
_briefs = lru_cache(maxsize=3)(Briefs)


def check_locally(
    answer: str, statements: Sequence[Piece], turn: Turn, checker: Checker, embedder: Embedder | None
) -> Faithfulness:
    reader = Reader(turn, embedder)
    pieces = list(filter(reader.needs_source, statements))
    texts, name = [_without_links(piece.text, turn) for piece in pieces], checker.name
    if embedder and checker.reads_only_english and _is_foreign(pieces, turn):
        verdicts, name = list(map(Verdict, risks_by_meaning(texts, turn, embedder))), embedder.name
    else:
        briefs = _briefs(turn.evidence, tuple(turn.typed), checker.vectors)
        each = [briefs.of(texts[at], texts[:at], code_in(answer, piece)) for at, piece in enumerate(pieces)]
        verdicts = checker.weigh(briefs.question, each)
    claims = tuple(
        Claim(answer[piece.start : piece.end], piece.start, piece.end, risk < UNSUPPORTED, risk)
        for piece, (risk, no_claim) in zip(pieces, verdicts, strict=True)
        if no_claim <= 0.5 or reader.states_fact(piece)
    )
    return Faithfulness(claims, answer_risk([claim.risk for claim in claims]), name)


def _without_links(text: str, turn: Turn) -> str:
    """A passage's own address is no part of its text, so its words would look invented."""
    cited = sorted((link for link in turn.links if link in text), key=len, reverse=True)
    return reduce(lambda rest, link: rest.replace(link, "this link"), cited, text)


def _is_foreign(pieces: Sequence[Piece], turn: Turn) -> bool:
    """A short answer is taken to be in the language of its question."""
    prose = " ".join(piece.text for piece in pieces if piece.form is not Form.CODE)
    texts = (prose, f"{prose} {turn.question}", *turn.evidence[:1]) if prose else ()
    return any(foreign_language(text, ("en",)) for text in texts)
