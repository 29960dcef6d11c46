"""The judges that one set of settings can ask."""

from collections.abc import Callable, MutableMapping
from functools import cached_property, partial

from cachetools import LRUCache, TTLCache

from guard.core.ports import Upstream
from guard.core.settings import Settings
from guard.judging.judge import LlmJudge
from guard.judging.llm import Endpoint, Llm
from guard.judging.server import server_of
from guard.wire.dialect import Call, Dialect
from guard.wire.model import ModelDialect

_CACHED_REPLIES = 4096
_KNOWN_MODELS = 256
# What a model has refused is tried again after this long, since the fault may have been a passing one.
_REFUSAL_SECONDS = 3600


def judge_name(kind: str, model: str | None) -> str:
    return f"{kind} {model}" if model else kind


class Judges:
    def __init__(
        self,
        settings: Settings,
        count: Callable[[str, int, int], None] = lambda judge, read, written: None,
        cache: MutableMapping[str, str] | None = None,
    ) -> None:
        """`count` is told which judge, `judge` or `upstream`, has used how many tokens."""
        self._settings, self._count = settings, count
        self._cache = LRUCache[str, str](_CACHED_REPLIES) if cache is None else cache
        self._refusals: TTLCache[tuple[str, str | None], set[str]] = TTLCache(_KNOWN_MODELS, _REFUSAL_SECONDS)

    @cached_property
    def own(self) -> LlmJudge:
        """The one under `judge`. Raises ModelError if those settings are not whole."""
        options = self._settings.judge
        llm = Llm(server_of(options), options, partial(self._count, "judge"), self._cache)
        return LlmJudge(judge_name("judge", options.model), llm)

    def borrowed(self, upstream: Upstream, dialect: Dialect, call: Call) -> LlmJudge | None:
        """One request's own LLM, if the settings ask for it. It holds that request's key."""
        if not self._settings.borrows or not isinstance(dialect, ModelDialect):
            return None
        other = self._settings.faithfulness.upstream_model
        model = other or call.model
        endpoint = Endpoint(
            "The upstream judge" + (f" {model!r}" if model else ""),
            "faithfulness.upstream_model" if other else "the upstream",
            dialect,
            dialect.routing(call.body) | ({"model": other} if other else {}),
            partial(upstream.aside, model=other),
            refuses=self._refusals.setdefault((upstream.route[:200], model), set()),
        )
        llm = Llm(endpoint, self._settings.judge, partial(self._count, "upstream"))
        return LlmJudge(judge_name("upstream", model), llm)
