"""Users' and models' words, as a terminal shows them without obeying them."""

import re

# Control codes, the marks that break or reverse a line, and halves of a surrogate pair.
_OBEYED = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def one_line(text: str) -> str:
    return _OBEYED.sub(" ", text)


def literal(text: str) -> str:
    """One line in which what cannot be seen is spelt out, for a reader who must know the exact text."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in " ".join(text.split()))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
