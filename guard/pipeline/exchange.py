"""One guarded request, from its body to its reply. It serves every placement and dialect."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

import structlog

from guard.core.decide import decide
from guard.core.decision import Decision, Outcome, Reason
from guard.core.errors import BadRequest, CheckFailed, ExchangeError, UnreadableReply, UpstreamError
from guard.core.findings import Findings
from guard.core.ports import Caller, Upstream
from guard.pipeline.asking import asking, receive
from guard.pipeline.bot import Bot
from guard.pipeline.examine import Examined
from guard.pipeline.ledger import Ledger
from guard.pipeline.passing import HINT, may_be_first_step, relay_first_step
from guard.pipeline.reading import ReplyReader, Request, abstention_text, read_call, terms_of, with_sources
from guard.pipeline.release import Release
from guard.pipeline.responder import Responder
from guard.pipeline.retry import complaint
from guard.pipeline.verdict import Verdict, apply, judge
from guard.text.sentences import Edit
from guard.wire.app import AppDialect
from guard.wire.bodies import parse
from guard.wire.dialect import Call, Dialect
from guard.wire.frames import Framing
from guard.wire.reply import Reply

log = structlog.get_logger()


class Exchange:
    def __init__(
        self, bot: Bot, dialect: Dialect, upstream: Upstream, caller: Caller, ledger: Ledger
    ) -> None:
        self._bot, self._dialect, self._upstream, self._ledger = bot, dialect, upstream, ledger
        self._settings = bot.settings
        self._record = bot.new_record(dialect.name)
        self._out = Responder(caller, self._record, bot.metrics)
        self._delivered: list[Examined] = []
        self._release: Release | None = None

    async def run(self, request: Request) -> None:
        try:
            await self._guard(request)
        except Exception as error:
            if self._out.counted:
                # A relayed reply cannot be taken back; a dropped connection is the honest end.
                raise
            await self._fail(error)
        finally:
            self._out.count()
            self._ledger.close(self._bot, self._record, self._delivered)

    async def _guard(self, request: Request) -> None:
        read = partial(read_call, request, self._dialect, self._settings)
        call = self._call = await self._bot.lanes.read(request.size, read)
        self._record.turn, self._record.model, self._record.user = call.turn, call.model, call.user
        if call.passes:
            return await self._pass(call)
        self._terms, instruction = terms_of(call, self._dialect, self._settings)
        found = await self._gate_first(call)
        # With tools on offer, the model may yet fetch better passages.
        if found and not call.offers_tools and not self._bot.would_deliver(found):
            return await self._refuse(found, None)
        if instruction:
            self._dialect.instruct(call.body, instruction)
            call.changed = True
        return await self._ask(call, found)

    async def _pass(self, call: Call) -> None:
        if call.passes is Reason.UNRECOGNISED and self._settings.prompts.unrecognised == "refuse":
            raise BadRequest(f"No passages were found in the request (prompts.unrecognised: refuse). {HINT}")
        self._record.decision = Decision(call.passes)
        first_step = may_be_first_step(call)
        async with asking(self._bot, self._upstream, call, self._out, read=first_step) as response:
            if first_step and response.status < 300:
                await relay_first_step(response, call, self._dialect, self._settings, self._record, self._out)
            else:
                await self._out.relay(response)

    async def _gate_first(self, call: Call) -> Findings | None:
        """None where the passages come only with the reply."""
        if isinstance(app := self._dialect, AppDialect):
            url = self._settings.app.retrieval_url
            if not url or call.stream or call.turn.small_talk or app.made_up("") is None:
                return None
            try:
                data = parse(await self._upstream.retrieve(url))
            except ValueError:
                raise UnreadableReply("The reply of app.retrieval_url is not JSON.") from None
            call.turn = self._record.turn = with_sources(call.turn, app.retrieved(data), self._settings)
        self._record.findings = await self._bot.gate(call.turn)
        return self._record.findings

    async def _ask(self, call: Call, found: Findings | None) -> None:
        with ExitStack() as waiting:
            async with asking(self._bot, self._upstream, call, self._out) as response:
                if response.status >= 300:
                    self._record.decision = Decision(Reason.UPSTREAM_ERROR)
                    return await self._out.relay(response)
                reader = ReplyReader(response.headers, call, self._dialect, self._settings)
                self._out.status, self._out.headers = response.status, response.headers
                self._out.framing = reader.reply.framing
                if found and self._releases_early(call, reader.reply):
                    self._release = Release(self._bot, call.turn, self._terms, found)
                waiting.enter_context(self._out.kept_alive(self._settings.streaming.keep_alive_seconds))
                await receive(self._bot, response, reader, self._release, self._out)
            return await self._settle(call, found, reader.reply)

    def _releases_early(self, call: Call, reply: Reply) -> bool:
        """An app's sources and an API's own citations may come last; a part of JSON is of no use."""
        live = self._settings.streaming.release == "sentence" and reply.framing is Framing.SSE
        waits = call.cites or call.structured or call.choices > 1 or call.turn.small_talk
        return live and self._dialect.is_model and not waits

    async def _settle(self, call: Call, found: Findings | None, reply: Reply) -> None:
        if reply.error:
            self._record.decision = Decision(Reason.UPSTREAM_ERROR)
            return await self._out.finish(reply.framing, reply.error.encode(reply.framing))
        turn = self._record.turn = with_sources(call.turn, reply.passages, self._settings)
        found = found or await self._bot.gate(turn)
        verdict = await judge(self._bot, reply.drafts(structured=call.structured), turn, self._terms, found)
        if not verdict.good and self._may_retry(call):
            second = await self._retry(call, replace(found, retried=True), verdict)
            reply, verdict = second or (reply, verdict)
        self._record.draft, self._record.answer = verdict.shown.draft, verdict.shown.answer
        if not verdict.good:
            return await self._refuse(verdict.shown.findings, reply)
        abstention = abstention_text(call, self._terms, self._settings)
        self._delivered = apply(
            self._bot, verdict, reply, self._release, abstention, structured=call.structured
        )
        self._decide(verdict.shown.findings)
        return await self._out.finish(reply.framing, reply.flush())

    def _may_retry(self, call: Call) -> bool:
        """An app would keep both turns in its history, and text that has left cannot be replaced."""
        begun = call.prefilled or (self._release and self._release.end)
        return self._settings.on_failure == "retry" and self._dialect.is_model and not begun

    async def _retry(self, call: Call, found: Findings, first: Verdict) -> tuple[Reply, Verdict] | None:
        """None leaves the first draft's verdict standing."""
        bot, faults = self._bot, first.shown.findings
        text = complaint(decide(faults, bot.policy).reason, faults, self._terms.phrase)
        if not text:
            return None
        self._dialect.follow_up(call.body, first.shown.draft, text)
        call.changed = True
        with suppress(UpstreamError):
            async with asking(bot, self._upstream, call, self._out) as response:
                reader = ReplyReader(response.headers, call, self._dialect, self._settings)
                await receive(bot, response, reader, None, self._out)
            reply = reader.reply
            if response.status < 300 and not reply.error and reply.framing is self._out.framing:
                verdict = await judge(
                    bot, reply.drafts(structured=call.structured), call.turn, self._terms, found
                )
                bot.metrics.retry("recovered" if verdict.good else "failed", bot.name)
                return reply, verdict
        bot.metrics.retry("error", bot.name)
        return None

    def _decide(self, found: Findings) -> Decision:
        self._record.findings, self._record.decision = found, decide(found, self._bot.policy)
        return self._record.decision

    async def _refuse(self, found: Findings, reply: Reply | None) -> None:
        if self._decide(found).outcome is Outcome.ERROR:
            raise CheckFailed(
                f"The {' and '.join(found.failed)} check could not run, so no answer was given."
            )
        if reply and self._release and self._release.end:
            for index in reply.choices:
                notice = self._release.cut_short(self._settings.streaming.notice)
                reply.edit(index, notice if index == 0 else [Edit(0, reply.choices[index].length)])
            return await self._out.finish(reply.framing, reply.flush())
        text = abstention_text(self._call, self._terms, self._settings)
        return await self._out.finish(*self._dialect.abstention(self._call, text, reply))

    async def _fail(self, error: Exception) -> None:
        if not isinstance(error, ExchangeError):
            log.error("the guard failed on a request", id=self._record.id, exc_info=error)
            error = CheckFailed("The guard failed on this request, so no answer was given.")
        if error.limit:
            self._bot.metrics.limit(error.limit)
        self._record.decision, self._delivered = Decision(error.reason), []
        await self._out.fail(error, self._dialect)
