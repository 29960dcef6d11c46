"""One guarded request, from its body to its reply. It serves every placement, dialect and mode."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

import structlog

from guard.checks.case import Case
from guard.checks.mending.check import mended_edits
from guard.core.decide import choose, decide, remedy, withholds_aside
from guard.core.decision import Decision, Outcome, Reason, Remedy
from guard.core.errors import BadRequest, CheckFailed, ExchangeError, Overloaded, UpstreamError
from guard.core.ports import Caller, Upstream
from guard.core.record import Record
from guard.pipeline.asking import asking, receive
from guard.pipeline.assess import Assessor, Depth, enter
from guard.pipeline.ledger import Ledger
from guard.pipeline.passing import HINT, pass_on
from guard.pipeline.reading import ReplyReader, Request, read_call, with_sources
from guard.pipeline.release import Release
from guard.pipeline.responder import Responder
from guard.pipeline.showing import footnotes, guard_field, pointer
from guard.pipeline.stopping import noticing_shutdown
from guard.pipeline.telling import abstention_text, complaint, instruction_for, needs_quote, terms_of
from guard.pipeline.warming import Warming, warming
from guard.telemetry.logs import plain_traceback
from guard.text.sentences import Edit
from guard.wire.dialect import Dialect
from guard.wire.frames import Framing, with_fields
from guard.wire.reply import Reply

log = structlog.get_logger()

# Stands for unsupported text beside a tool call. Some APIs refuse an empty text when it is sent back.
_ELIDED = "…"
# A reply's drafts, by the index of their choice.
Cases = dict[int, Case]


class Exchange:
    def __init__(
        self,
        assessor: Assessor,
        dialect: Dialect,
        upstream: Upstream,
        caller: Caller,
        ledger: Ledger,
        record: Record,
    ) -> None:
        self._assessor, self._dialect, self._upstream = assessor, dialect, upstream
        self._settings, self._policy = assessor.settings, assessor.policy
        self._ledger, self._record, self._out = ledger, record, Responder(caller, record, assessor.metrics)
        # In shadow mode the reply has left already, so nothing is to be changed and nobody waits.
        self._live = self._settings.mode == "enforce"
        depth = Depth.REQUIRED if self._live else Depth.EVERYTHING
        self._assess = partial(assessor.assess, depth=depth, live=self._live)
        self._delivered: list[Case] = []
        self._release: Release | None = None

    async def run(self, request: Request) -> None:
        try:
            with noticing_shutdown():
                await self._guard(request)
        except Exception as error:
            if self._out.counted:
                # A relayed reply cannot be taken back; a dropped connection is the honest end.
                raise
            await self._fail(error)
        finally:
            self._out.count()
            if not self._delivered and self._release and (part := self._release.let_out):
                if self._record.draft is None:
                    enter(part, self._record)
                self._record.delivered, self._delivered = part.answer, [part]
            self._ledger.close(self._assessor, self._record, self._delivered)

    async def _guard(self, request: Request) -> None:
        record, lanes = self._record, self._assessor.lanes
        read = partial(read_call, request, self._dialect, self._settings)
        call = self._call = await lanes.read(request.size, read)
        record.turn, record.model = call.turn, call.model
        record.user, record.user_alias = call.user, call.user_alias
        if call.passes is Reason.UNRECOGNISED and self._settings.prompts.unrecognised == "refuse":
            raise BadRequest(f"No passages were found in the request (prompts.unrecognised: refuse). {HINT}")
        if call.passes:
            return await pass_on(self._assessor, self._upstream, call, self._dialect, record, self._out)
        if not self._live and self._assessor.is_busy and not record.audited:
            raise Overloaded("What room is left is the audit's.", limit="scoring_queue")

        judge = self._assessor.judges.borrowed(self._upstream, self._dialect, call)
        case = Case(call.turn, terms_of(call, self._settings), judge=judge)
        if url := self._dialect.retrieval_url(call, request.headers):
            passages = self._dialect.retrieved(await self._upstream.retrieve(url))
            case = replace(case, turn=with_sources(case.turn, passages, self._settings))
        if url or not call.passages_follow:
            enter(case := await self._assess(case), record)
        # With tools on offer, the model may yet fetch better passages.
        if self._live and not call.offers_tools and not self._assessor.delivers(case):
            return await self._refuse(case, None)
        if instruction := instruction_for(call, case, self._settings):
            self._dialect.instruct(call.body, instruction, call.instruct_at)
            call.changed, case = True, replace(case, terms=replace(case.terms, asked=needs_quote(call, case)))
        return await self._ask(case)

    async def _ask(self, case: Case) -> None:
        call, out, streaming = self._call, self._out, self._settings.streaming
        with ExitStack() as waiting, ExitStack() as arriving:
            async with asking(self._assessor, self._upstream, call, out) as response:
                self._record.upstream_status = response.status
                if response.status >= 300:
                    self._record.decision = Decision(Reason.UPSTREAM_ERROR)
                    return await out.relay(response)
                reader = ReplyReader(response.headers, call, self._dialect, self._settings)
                out.status, out.headers, out.framing = response.status, response.headers, reader.reply.framing
                early = self._live and streaming.release == "sentence" and out.framing is Framing.SSE
                if early and call.may_release and not case.turn.small_talk:
                    self._release = Release(self._assessor, case)
                watcher: Release | Warming | None = self._release
                if not watcher and self._live and call.may_release and out.framing is not Framing.JSON:
                    watcher = arriving.enter_context(warming(self._assessor, case))
                waiting.enter_context(out.kept_alive(streaming.keep_alive_seconds))
                await receive(self._assessor, response, reader, watcher, out)
            arriving.close()
            return await self._settle(case, reader.reply)

    async def _settle(self, case: Case, reply: Reply) -> None:
        if reply.failed:
            return await self._relay_failure(reply)
        if reply.passes:
            self._record.decision = Decision(reply.passes)
            return await self._out.finish(reply.framing, reply.flush())
        if reply.passages and self._call.passages_follow and self._assessor.delivers(case):
            reply.passages = (*self._call.turn.passages, *reply.passages)
            # The answer rests on the sources that it lists, so they are what every check sees.
            case = Case(with_sources(case.turn, reply.passages, self._settings), case.terms, judge=case.judge)
        cases, shown = await self._weigh(await self._assess(case), reply)
        if remedy(shown.findings, self._policy) is Remedy.RETRY and self._may_retry():
            reply, cases, shown = await self._retry(case, shown) or (reply, cases, shown)
        if reply.cut_off and not any(map(_says_anything, cases.values())):
            return await self._relay_failure(reply)
        if not self._live:
            return self._decide(shown)
        if not self._assessor.delivers(shown):
            return await self._refuse(shown, reply)
        self._decide(shown)
        edits = {index: self._edit(reply, index, each) for index, each in cases.items()}
        self._delivered = [each for index, each in cases.items() if edits[index] is not None]
        if self._record.decision.mended:
            # The record goes on telling of this draft, whatever is found of the other choices later.
            self._record.delivered, self._delivered = shown.remainder, [shown]
        made = next(edits[index] for index, each in cases.items() if each is shown)
        return await self._finish(reply.framing, reply.flush(), None if made is None else shown, made or ())

    async def _weigh(self, case: Case, reply: Reply) -> tuple[Cases, Case]:
        """Each draft's case, and the one that the decision describes."""
        drafts = reply.drafts(structured=self._call.structured)
        cases = {index: await self._assess(replace(case, draft=draft)) for index, draft in drafts.items()}
        if self._release and 0 in cases:
            cases[0] = self._release.within_reach(cases[0])
        return cases, cases[choose({index: each.findings for index, each in cases.items()}, self._policy)]

    def _may_retry(self) -> bool:
        """Text that has left cannot be replaced."""
        return self._live and self._call.may_retry and not (self._release and self._release.end)

    async def _retry(self, case: Case, first: Case) -> tuple[Reply, Cases, Case] | None:
        """None leaves the first draft standing."""
        assessor, call = self._assessor, self._call
        self._dialect.follow_up(call.body, first.said, complaint(first, self._policy))
        call.changed = True
        with suppress(UpstreamError):
            async with asking(assessor, self._upstream, call, self._out) as response:
                reader = ReplyReader(response.headers, call, self._dialect, self._settings)
                await receive(assessor, response, reader, None, self._out)
            reply = reader.reply
            if response.status < 300 and not reply.failed and reply.framing is self._out.framing:
                again = replace(case, findings=replace(case.findings, retried=True))
                cases, shown = await self._weigh(again, reply)
                assessor.metrics.retry("recovered" if assessor.delivers(shown) else "failed", assessor.name)
                return reply, cases, shown
        assessor.metrics.retry("error", assessor.name)
        return None

    def _decide(self, case: Case) -> None:
        enter(case, self._record)
        self._record.decision = decide(case.findings, self._policy)

    def _edit(self, reply: Reply, index: int, case: Case) -> list[Edit] | None:
        """Makes one choice what the user is to get. If that is its draft, returns the edits of it."""
        if not self._assessor.delivers(case):
            text = abstention_text(self._call, case.terms, self._settings)
            reply.withhold(index, text, structured=self._call.structured)
            return None
        elided = withholds_aside(case.findings, self._policy)
        edits = [Edit(0, reply.choices[index].length, _ELIDED)] if elided else mended_edits(case)
        if (
            self._settings.citation.show == "footnotes"
            and self._call.may_add_text
            and not case.findings.calls_tool
        ):
            edits += footnotes(case, self._settings.citation.heading)
        edits = self._release.then(edits) if self._release and index == 0 else edits
        (reply.mend if case.mends else reply.edit)(index, edits)
        return None if elided else edits

    async def _refuse(self, case: Case, reply: Reply | None) -> None:
        self._decide(case)
        if self._record.decision.outcome is Outcome.ERROR:
            failed = " and ".join(case.findings.failed)
            raise CheckFailed(f"The {failed} check could not run, so no answer was given.")
        if reply and self._release and self._release.end:
            for index in reply.choices:
                notice = self._release.cut_short(case, self._settings.streaming.notice)
                reply.edit(index, notice if index == 0 else [Edit(0, reply.choices[index].length)])
            return await self._finish(reply.framing, reply.flush())
        points = (
            self._settings.abstain.keep_pointer and self._record.decision.reason is Reason.MODEL_ABSTAINED
        )
        kept = await pointer(self._assessor, case) if points and self._call.may_add_text else None
        text = abstention_text(self._call, case.terms, self._settings, kept)
        return await self._finish(*self._dialect.abstention(self._call, text, reply))

    async def _finish(
        self, framing: Framing, data: bytes, case: Case | None = None, edits: Sequence[Edit] = ()
    ) -> None:
        """`case` is that of the draft which `data` delivers, with `edits`."""
        if self._settings.citation.show == "field":
            add = partial(with_fields, framing, data, {"guard": guard_field(self._record, case, edits)})
            data = await self._assessor.lanes.read(len(data) // 32, add)
        await self._out.finish(framing, data)

    async def _relay_failure(self, reply: Reply) -> None:
        self._record.decision = Decision(Reason.UPSTREAM_ERROR)
        await self._out.finish(reply.framing, reply.failure())

    async def _fail(self, error: Exception) -> None:
        if not isinstance(error, ExchangeError):
            log.error("the guard failed on a request", id=self._record.id, **plain_traceback(error))
            error = CheckFailed("The guard failed on this request, so no answer was given.")
        if error.limit:
            self._assessor.metrics.limit(error.limit)
        self._record.decision, self._delivered = Decision(error.reason), []
        await self._out.fail(error, self._dialect)


def _says_anything(case: Case) -> bool:
    """Reasoning and quote lines alone are no answer."""
    assert case.draft
    return bool(case.answer.strip() or case.draft.refused or case.draft.calls_tool)
