"""The names that a row's columns go by."""

from collections.abc import Iterable
from functools import cache, lru_cache

from guard.files.tables import plain_name

# RAGAS's names, old and new.
ALIASES = {
    "question": ("user_input",),
    "contexts": ("retrieved_contexts",),
    "answer": ("response",),
    "reference": ("ground_truth", "ground_truths"),
}
# These may mean something else, so they count only where none of the names above is present. Of several,
# the first that is filled counts: to DeepEval, `context` is what should have been retrieved.
STAND_INS = {
    "question": ("questions", "query", "queries", "input", "inputs", "user_inputs"),
    "contexts": ("retrieval_context", "retrieval_contexts", "retrieved_context", "context"),
    "answer": ("actual_output", "actual_outputs", "answers", "responses"),
    "reference": (
        *("reference_answer", "expected_answer", "expected_output"),
        *("reference_answers", "expected_answers", "expected_outputs", "references"),
    ),
    "quote": ("quotes",),
    "history": ("chat_history",),
}
# In the results of Azure's evaluators: what the target returned, and what the data file held.
_PREFIXES = ("outputs.", "inputs.")


@lru_cache(maxsize=1024)
def folded(name: str) -> str:
    """The same for "User Input", "user_input" and "userInput"."""
    return plain_name(name).replace("_", "")


def keys_for(field: str, keys: Iterable[str]) -> list[str]:
    """Which of `keys` hold this field, the best first."""
    ranks = _ranks(field)
    found = sorted((key for key in keys if folded(key) in ranks), key=lambda key: ranks[folded(key)])
    return [key for key in found if not is_stand_in(field, key)] or found


def is_stand_in(field: str, key: str) -> bool:
    return _ranks(field)[folded(key)] > 0


def described(field: str) -> str:
    return f'"{field}" (or "{ALIASES[field][0]}")'


@cache
def _ranks(field: str) -> dict[str, int]:
    own, others = (field, *ALIASES.get(field, ())), STAND_INS.get(field, ())
    prefixed = [prefix + name for prefix in _PREFIXES for name in (*own, *others)] if field in ALIASES else []
    ranks = {folded(name): rank for rank, name in enumerate((*others, *prefixed), 1)}
    return ranks | dict.fromkeys(map(folded, own), 0)
