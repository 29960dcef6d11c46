"""Splits a reply into sentences that can each be read alone."""

from collections.abc import Iterator

from guard.text.markdown import Form, Piece, pieces

_FRAGMENT_WORDS, _LEAD_IN_CHARS = 6, 160
# A longer piece is cut, so that a model reads all of it.
_MOST_CHARS = 600


def split_answer(answer: str) -> Iterator[Piece]:
    """A list item of a few words takes the line that introduces its list."""
    lead_in = ""
    for piece in pieces(answer):
        if piece.form is Form.ITEM and lead_in and len(piece.text.split()) <= _FRAGMENT_WORDS:
            yield piece._replace(text=f"{lead_in} {piece.text}")
            continue
        if _introduces(piece):
            lead_in = piece.text + ":" * piece.text[-1].isalnum() if len(piece.text) <= _LEAD_IN_CHARS else ""
        elif piece.form is not Form.ITEM and answer[piece.start - 1 : piece.start] == "\n":
            lead_in = ""
        for at in range(0, len(piece.text), _MOST_CHARS):
            yield piece._replace(text=piece.text[at : at + _MOST_CHARS])


def _introduces(piece: Piece) -> bool:
    return piece.form is Form.HEADING or (
        piece.form is not Form.CODE and piece.text.endswith((":", "：", "?", "？"))
    )
