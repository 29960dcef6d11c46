"""Cuts a text into the pieces that a page marks and the pieces that it does not."""

from collections.abc import Iterable

from guard.core.record import Record

Pieces = list[tuple[str, bool]]


def marked(text: str, spans: Iterable[tuple[int, int]]) -> Pieces:
    """The pieces join to `text`, even where spans overlap."""
    pieces, at = [], 0
    for start, end in sorted(spans):
        start = max(start, at)
        if end > start:
            pieces += [(text[at:start], False), (text[start:end], True)]
            at = end
    return [piece for piece in (*pieces, (text[at:], False)) if piece[0]]


def evidence_pieces(record: Record) -> list[Pieces]:
    cited = record.findings.citation
    spans = [span for span in cited.spans if span] if cited else []
    return [
        marked(text, ((span.start, span.end) for span in spans if span.passage == at))
        for at, text in enumerate(record.turn.evidence if record.turn else ())
    ]


def answer_pieces(record: Record) -> Pieces:
    claims = record.findings.faithfulness.claims if record.findings.faithfulness else ()
    spans = [(claim.start, claim.end) for claim in claims if not claim.supported]
    spans += [(literal.start, literal.end) for literal in record.findings.literals or ()]
    return marked(record.answer or "", spans)
