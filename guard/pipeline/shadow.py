"""The modes that change nothing: `shadow` judges the exchange once it is over, and `off` only counts it."""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from guard.core.decide import decide
from guard.core.decision import Decision, Reason
from guard.core.errors import ExchangeError, Overloaded, UnreadableReply
from guard.core.ports import Caller, Headers, Upstream
from guard.pipeline.bot import Bot
from guard.pipeline.ledger import Ledger
from guard.pipeline.passing import may_be_first_step
from guard.pipeline.reading import ReplyReader, Request, read_body, read_call, terms_of, with_sources
from guard.pipeline.responder import Responder
from guard.wire.bodies import dump
from guard.wire.dialect import Call, Dialect
from guard.wire.reply import Reply

log = structlog.get_logger()


class Shadow:
    def __init__(
        self, bot: Bot, dialect: Dialect, upstream: Upstream, caller: Caller, ledger: Ledger
    ) -> None:
        self._bot, self._dialect, self._upstream, self._ledger = bot, dialect, upstream, ledger
        self._record = bot.new_record(dialect.name)
        self._out = Responder(caller, self._record, bot.metrics)
        self._chunks: list[bytes] = []
        self._room = bot.settings.limits.reply_bytes

    async def run(self, request: Request) -> None:
        if self._bot.settings.mode == "off":
            return await self._forward(request)
        # The reply's headers, once all of it has come.
        headers: Headers | None = None
        try:
            async with self._upstream.call(await self._forwarded(request), read=True) as response:
                if response.status >= 300:
                    self._record.decision = Decision(Reason.UPSTREAM_ERROR)
                else:
                    headers = response.headers
                await self._out.relay(response, decided=False, tap=self._keep)
        except ExchangeError as error:
            self._record.decision, headers = Decision(error.reason), None
            if self._out.started:
                raise
            await self._out.fail(error, self._dialect)
        finally:
            # SDKs hang up on the last event, so a reply whose caller left may still be whole.
            self._ledger.later(self._judge(request, headers))

    async def _forward(self, request: Request) -> None:
        """No model and no database: either may be the incident."""
        self._record.decision = Decision(Reason.DISABLED)
        try:
            async with self._upstream.call(await self._forwarded(request), read=False) as response:
                await self._out.relay(response)
        except ExchangeError as error:
            if self._out.started:
                raise
            self._record.decision = Decision(error.reason)
            await self._out.fail(error, self._dialect)
        finally:
            self._out.count()

    async def _forwarded(self, request: Request) -> bytes | None:
        """The `guard` object is addressed to the guard, and an API would refuse it."""
        if not self._dialect.is_model or b'"guard"' not in (request.body):
            return None
        return await asyncio.to_thread(self._without_guard, request)

    def _without_guard(self, request: Request) -> bytes | None:
        try:
            body = read_body(request, self._bot.settings)
        except ExchangeError:
            return None
        return (
            dump({key: value for key, value in body.items() if key != "guard"}) if "guard" in body else None
        )

    def _keep(self, chunk: bytes) -> None:
        if self._room >= 0:
            self._chunks.append(chunk)
            self._room -= len(chunk)

    async def _judge(self, request: Request, headers: Headers | None) -> None:
        record, bot = self._record, self._bot
        try:
            read = partial(read_call, request, self._dialect, bot.settings)
            call = await bot.lanes.read(request.size, read)
            record.turn, record.model, record.user = call.turn, call.model, call.user
            if call.passes:
                record.decision = Decision(call.passes)
                with suppress(UnreadableReply):
                    if may_be_first_step(call) and headers and (await self._reply(call, headers)).calls_tool:
                        record.decision = Decision(Reason.TOOL_CALL)
            elif headers is not None:
                await self._check(call, await self._reply(call, headers))
        except ExchangeError as error:
            record.decision = Decision(error.reason)
            if error.limit:
                bot.metrics.limit(error.limit)
        except asyncio.CancelledError:
            record.decision = Decision(Reason.OVERLOADED)
        except Exception:
            log.exception("the guard failed on a request", id=record.id)
            record.decision = Decision(Reason.CHECK_FAILED)
        self._out.count()
        self._ledger.close(bot, record)

    async def _reply(self, call: Call, headers: Headers) -> Reply:
        size = sum(map(len, self._chunks)) // 8
        return await self._bot.lanes.read(size, partial(self._read, call, headers))

    def _read(self, call: Call, headers: Headers) -> Reply:
        reader = ReplyReader(headers, call, self._dialect, self._bot.settings)
        reader.feed(b"".join(self._chunks))
        self._chunks.clear()
        reader.reply.close()
        return reader.reply

    async def _check(self, call: Call, reply: Reply) -> None:
        """Every check runs, whatever the others say, so that any thresholds can be replayed."""
        record, bot = self._record, self._bot
        if reply.error:
            record.decision = Decision(Reason.UPSTREAM_ERROR)
            return
        turn = record.turn = with_sources(call.turn, reply.passages, bot.settings)
        terms, _ = terms_of(call, self._dialect, bot.settings)
        if bot.lanes.background.is_crowded and not record.audited:
            raise Overloaded("What room is left is the audit's.", limit="scoring_queue")
        found, checked = await bot.gate(turn, exact=True, live=False), []
        for draft in reply.drafts(structured=call.structured).values():
            examined = await bot.examine(draft, turn, terms, found)
            if bot.settings.faithfulness.mode != "off" and not examined.findings.declined:
                examined = await bot.verify(examined, turn, live=False)
            checked.append(examined)
        shown = next((each for each in checked if bot.would_deliver(each.findings)), checked[0])
        record.draft, record.answer, record.findings = shown.draft, shown.answer, shown.findings
        record.decision = decide(shown.findings, bot.policy)
