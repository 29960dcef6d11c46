"""Every setting, with its default. The descriptions are the reference in the docs."""

from guard.core.settings.checks import (
    DEFAULT_CHECKER,
    DEFAULT_MAX_WINDOWS,
    DEFAULT_MIN_SCORE,
    DEFAULT_READER,
    DEFAULT_READER_MIN_SCORE,
    DEFAULT_RERANKER,
    STOCK_NLI,
    Abstain,
    Citation,
    Faithfulness,
    Gate,
    Judge,
    Mending,
    Streaming,
)
from guard.core.settings.operation import Admin, Audit, Limits, Server, Store
from guard.core.settings.placement import App, Prompts, Upstream
from guard.core.settings.whole import DEFAULT_PROFILE, Profile, Settings, merged

__all__ = [
    "DEFAULT_CHECKER",
    "DEFAULT_MAX_WINDOWS",
    "DEFAULT_MIN_SCORE",
    "DEFAULT_PROFILE",
    "DEFAULT_READER",
    "DEFAULT_READER_MIN_SCORE",
    "DEFAULT_RERANKER",
    "STOCK_NLI",
    "Abstain",
    "Admin",
    "App",
    "Audit",
    "Citation",
    "Faithfulness",
    "Gate",
    "Judge",
    "Limits",
    "Mending",
    "Profile",
    "Prompts",
    "Server",
    "Settings",
    "Store",
    "Streaming",
    "Upstream",
    "merged",
]
