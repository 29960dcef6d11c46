"""Values as every database takes them."""

import math
import re
from collections.abc import Callable
from typing import Any

# PostgreSQL refuses NUL, and every driver refuses half a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: Any, clean: Callable[[str], str] = str) -> Any:
    """One character stands in for one, so that offsets into the text hold. `clean` is given each text."""
    match value:
        case None:
            return None
        case str():
            plain = value.isascii() and "\0" not in value
            return clean(str(value) if plain else _UNSTORABLE.sub("\ufffd", value))
        case float() if not math.isfinite(value):
            # JSON has no infinity or NaN.
            return None if math.isnan(value) else math.copysign(1e308, value)
        case dict():
            return {key: storable(item, clean) for key, item in value.items()}
        case list() | tuple():
            return [storable(item, clean) for item in value]
    return value
