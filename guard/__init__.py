"""Makes a RAG chatbot answer from its documents or say "I don't know"."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from guard.core.errors import GuardError

if TYPE_CHECKING:
    from guard.runtime.library import Guard
    from guard.runtime.middleware import GuardMiddleware

__all__ = ["Guard", "GuardError", "GuardMiddleware"]

# Imported on first use, so that `import guard` and `guard --help` stay quick.
_HOMES = {"Guard": "guard.runtime.library", "GuardMiddleware": "guard.runtime.middleware"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'guard' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
