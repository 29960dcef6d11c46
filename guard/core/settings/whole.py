"""All the sections together, and the profiles that vary them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from guard.core.decide import Policy
from guard.core.findings import Check
from guard.core.settings.checks import Abstain, Citation, Faithfulness, Gate, Judge, Mending, Streaming
from guard.core.settings.operation import Admin, Audit, Limits, Server, Store
from guard.core.settings.placement import App, Prompts, Upstream
from guard.core.settings.values import Mode, OnFailure, Section, Word

DEFAULT_PROFILE = "default"


class Profile(Section):
    """One bot among several. What it does not set, it takes from the top level."""

    prefix: Annotated[str, Field(pattern=r"^/[^/]")] | None = None
    """Requests under this path are this bot's. The prefix is removed before forwarding."""
    models: tuple[str, ...] = ()
    """Or those that name one of these models; `*` matches anything."""
    mode: Mode = "enforce"
    on_failure: OnFailure = "abstain"
    corpus_version: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    upstream: Upstream = Upstream()
    abstain: Abstain = Abstain()
    mend: Mending = Mending()
    gate: Gate = Gate()
    citation: Citation = Citation()
    faithfulness: Faithfulness = Faithfulness()
    streaming: Streaming = Streaming()
    prompts: Prompts = Prompts()
    app: App = App()

    @model_validator(mode="after")
    def _can_be_chosen(self) -> Self:
        if not self.prefix and not self.models:
            raise ValueError("needs a prefix or models, or no request would reach it")
        return self


class Settings(Section):
    mode: Mode = "enforce"
    """`shadow` measures everything and changes nothing. `off` only forwards: the switch for an incident."""
    on_failure: OnFailure = "abstain"
    """`retry` asks the model once more. `trim` cuts the unsupported sentences, and `flag` marks them."""
    device: Annotated[Literal["cpu", "cuda"], Word] = "cpu"
    """Where local models run: `cpu` on ONNX Runtime, `cuda` on sentence-transformers."""
    corpus_version: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """Your name for the present state of the documents. It is logged with each decision."""
    server: Server = Server()
    upstream: Upstream = Upstream()
    abstain: Abstain = Abstain()
    mend: Mending = Mending()
    prompts: Prompts = Prompts()
    gate: Gate = Gate()
    citation: Citation = Citation()
    faithfulness: Faithfulness = Faithfulness()
    judge: Judge = Judge()
    streaming: Streaming = Streaming()
    app: App = App()
    store: Store = Store()
    audit: Audit = Audit()
    admin: Admin = Admin()
    limits: Limits = Limits()
    profiles: dict[Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")], Profile] = Field(default={})
    """Named bots, each chosen by route or by model."""
    _narrowed_from_local: bool = PrivateAttr(default=False)

    @model_validator(mode="after")
    def _profiles_are_distinct(self) -> Self:
        prefixes = [p.prefix.rstrip("/").lower() for p in self.profiles.values() if p.prefix]
        if DEFAULT_PROFILE in self.profiles or len(set(prefixes)) < len(prefixes):
            raise ValueError(
                f'each profile needs a prefix of its own, and a name other than "{DEFAULT_PROFILE}"'
            )
        if self.profiles:
            self.bots()
        return self

    @model_validator(mode="after")
    def _judge_is_named(self) -> Self:
        if self.faithfulness.mode != "off" and self.faithfulness.checker == "judge" and not self.judge.model:
            raise ValueError(
                'faithfulness.checker is "judge", but judge.model is not set. Set it, or use "upstream"'
            )
        return self

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.model_validate(merged(self.model_dump(exclude_unset=True), changes))

    def narrowed(self, changes: Mapping[str, Any]) -> Self:
        """With some checks switched off for one job. Messages and drafts are still read as before."""
        narrowed = self.changed(changes)
        narrowed._narrowed_from_local = self.has_local_models
        return narrowed

    def bots(self) -> dict[str, Self]:
        """The whole settings of each bot, by the name of its profile."""
        base = self.model_dump(exclude_unset=True, exclude={"profiles"})
        bots = {DEFAULT_PROFILE: self.model_validate(base)}
        bots[DEFAULT_PROFILE]._narrowed_from_local = self._narrowed_from_local
        for name, profile in self.profiles.items():
            own = profile.model_dump(exclude_unset=True, exclude={"prefix", "models"})
            bots[name] = self.model_validate(merged(base, own))
        return bots

    def has_flagged(self, reply: str) -> bool:
        """Whether an earlier reply bears the mark of words that did not pass."""
        sides = self.mend.mark.split("{text}")
        return self.on_failure == "flag" and all(side.strip() in reply for side in sides)

    @property
    def has_upstream(self) -> bool:
        return any(bot.upstream.url for bot in self.bots().values())

    @property
    def sees_prompts(self) -> bool:
        """Whether the guard stands before the LLM. Before an app it sees only users' requests."""
        return self.upstream.kind == "model"

    @property
    def app_scores(self) -> bool:
        """Whether the app's own scores take the reranker's place."""
        return not self.sees_prompts and bool(self.app.scores)

    @property
    def has_local_models(self) -> bool:
        """Settings that name none need none, so they do without the embedder too."""
        gate, faithfulness = self.gate, self.faithfulness
        reranks = gate.enabled and not gate.url and not self.app_scores
        checks = faithfulness.mode != "off" and self.checker in ("local", "cascade")
        return reranks or checks or gate.below == "verify" or self._narrowed_from_local

    @property
    def checker(self) -> str:
        """With faithfulness off, a reply that must prove itself goes to the checker that costs nothing."""
        if self.faithfulness.mode == "off":
            return "local"
        return (not self.sees_prompts and self.stand_in) or self.faithfulness.checker

    @property
    def stand_in(self) -> str | None:
        """Where the upstream is to judge: the checker to use when there is no request to an LLM."""
        checker = self.faithfulness.checker
        if self.judge.model:
            return "judge" if checker == "upstream" else None
        return "local" if checker in ("upstream", "cascade") else None

    @property
    def borrows(self) -> bool:
        """Whether a request's own LLM is its judge."""
        return self.faithfulness.mode != "off" and self.sees_prompts and bool(self.stand_in)

    @property
    def verifies(self) -> bool:
        """Whether `gate.below: verify` is in force."""
        default = "verify" if self.gate.min_score is None and self.has_local_models else "abstain"
        return (self.gate.below or default) == "verify"

    @property
    def policy(self) -> Policy:
        checks: dict[Check, tuple[bool, bool]] = {
            Check.GATE: (self.gate.enabled, self.gate.fail_open),
            Check.CITATION: (self.citation.enabled, self.citation.fail_open),
            Check.LITERALS: (self.citation.checks_literals, self.citation.fail_open),
            Check.FAITHFULNESS: (self.faithfulness.mode == "enforce", self.faithfulness.fail_open),
        }
        return Policy(
            min_score=self.gate.threshold,
            max_risk=self.faithfulness.max_risk,
            enforced=tuple(check for check, (enforced, _) in checks.items() if enforced),
            fail_open=tuple(check for check, (_, fail_open) in checks.items() if fail_open),
            monitored=(Check.FAITHFULNESS,) if self.faithfulness.mode == "monitor" else (),
            on_failure=self.on_failure,
            verifies=self.verifies,
            waived=(Check.LITERALS,) if self.citation.literals is False else (),
        )


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else value
    return result
