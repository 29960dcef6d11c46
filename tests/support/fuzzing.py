"""Odd JSON, and valid JSON with parts changed. FUZZ_EXAMPLES sets the length of a run."""

import os

from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 150))
MISSING = object()
ODD = (MISSING, None, True, 0, -1, 10**400, float("inf"), "", "x\ud83d", [], [None], ["x"], {}, {"type": "x"})

_WORDS = st.sampled_from([
    "role", "content", "type", "text", "messages", "input", "choices", "delta", "message", "index", "error",
    "usage", "output", "response", "user", "system", "assistant", "tool", "tool_result", "document",
    "output_text", "refusal", "citations", "logprobs", "tool_calls", "id", "guard", "answer", "sources",
])  # fmt: skip
JSON = st.recursive(
    st.sampled_from(ODD[1:]) | st.floats() | st.text(max_size=6) | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=6,
)


def places_in(value, place=()):
    """The keys that lead to each part of `value`."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*place, key)
            yield from places_in(value[key], (*place, key))


def part_at(value, place):
    return part_at(value[place[0]], place[1:]) if place else value


def replaced(value, place, new):
    key, changed = place[0], value.copy()
    changed[key] = replaced(value[key], place[1:], new) if place[1:] else new
    if changed[key] is MISSING:
        del changed[key]
    return changed


@st.composite
def mutations(draw, value):
    """Up to three parts are replaced, by any JSON or by another part, or are given a neighbour."""
    for _ in range(draw(st.integers(1, 3))):
        places = st.sampled_from(list(places_in(value)))
        place = draw(places)
        new = part_at(value, draw(places)) if draw(st.booleans()) else draw(JSON)
        if isinstance(place[-1], str) and draw(st.booleans()):
            place = (*place[:-1], draw(_WORDS))
        value = replaced(value, place, new)
    return value
