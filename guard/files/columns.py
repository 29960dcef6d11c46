"""The names that a row's columns go by."""

from collections.abc import Iterable
from functools import lru_cache

from guard.files.tables import plain_name

# RAGAS's names, old and new.
ALIASES = {
    "question": ("user_input",),
    "contexts": ("retrieved_contexts",),
    "answer": ("response",),
    "reference": ("ground_truth", "ground_truths"),
}
# These may mean something else, so they count only where none of the names above is present.
STAND_INS = {
    "contexts": ("context", "retrieved_context"),
    "reference": ("reference_answer", "expected_answer"),
    "quote": ("quotes",),
    "history": ("chat_history",),
}


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """The same for "User Input", "user_input" and "userInput"."""
    return plain_name(name).replace("_", "")


def keys_for(field: str, keys: Iterable[str]) -> list[str]:
    """Which of `keys` hold this field."""
    keys = list(keys)
    for names in (field, *ALIASES.get(field, ())), STAND_INS.get(field, ()):
        wanted = set(map(folded, names))
        if found := [key for key in keys if folded(key) in wanted]:
            return found
    return []


def described(field: str) -> str:
    return f'"{field}" (or "{ALIASES[field][0]}")'
