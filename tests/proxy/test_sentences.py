import asyncio
import json
import re
import threading
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.datastructures import Headers

from guard.checks.case import Scorers
from guard.core.findings import Faithfulness, Relevance
from guard.core.ports import UpstreamReply
from guard.core.settings import Settings
from guard.pipeline.assess import Assessor
from guard.pipeline.exchange import Exchange
from guard.pipeline.lanes import Lanes
from guard.pipeline.ledger import new_record
from guard.pipeline.reading import Request
from guard.telemetry.metrics import Metrics
from guard.wire.dialects import dialect_at
from guard.wire.frames import FrameReader, Framing
from tests.support.replies import ANSWER, GOOD, LEAVE, QUESTION, QUOTE, REPLIES, chat

LANES = Lanes(1, 100)
PARTS = [
    QUOTE,
    f'**Quote:** "{LEAVE}"\n',
    'Quote: "Full-time staff get 25 days of paid leave a year.\nUnused leave expires on 31 March."\n',
    'Quote: "Everyone gets a UNICORN to ride. It is pink."\n',
    ANSWER + " ",
    ANSWER + "\n",
    "Leave left over is lost – été included. ",
    "You also get a UNICORN. ",
    "员工有假期。",
    '<think>\nSay "leave. Or ``` not.\n</think>\n',
]


def scorers():
    """The model's verdicts are not the subject here: any statement with the marked word is unfaithful."""
    return Scorers(
        lambda turn, enough: Relevance(9, "stand-in"),
        lambda answer, statements, turn: Faithfulness((), float("UNICORN" in answer), "stand-in"),
        lambda: None,
    )


def exchange(api, release, chunks):
    """The text that the caller gets, and all of its bytes."""
    written = []

    async def body():
        for chunk in chunks:
            yield chunk

    @asynccontextmanager
    async def call(_, read):
        yield UpstreamReply(200, Headers(raw=[(b"content-type", b"text/event-stream")]), body())

    async def write(data, last=False):
        written.append(data)

    async def ignore(*_):
        pass

    chosen = Settings(streaming={"release": release}, faithfulness={"mode": "enforce"})
    assessor, dialect = Assessor("default", chosen, scorers(), LANES, Metrics()), dialect_at(f"/chat/{api}")
    said = [{"role": "user", "content": QUESTION}]
    request = {"messages": said, "input": said, "stream": True, "guard": {"passages": [LEAVE]}}
    ports = SimpleNamespace(call=call, start=ignore, write=write, close=lambda *_: None)
    record = new_record(assessor, api)
    asyncio.run(
        Exchange(assessor, dialect, ports, ports, ports, record).run(
            Request(Headers(), json.dumps(request).encode())
        )
    )
    reply = dialect.reply(Framing.SSE)
    reply.feed(data := b"".join(written))
    reply.close()
    frames = FrameReader(Framing.SSE).feed(data)
    return reply.choices[0].text, json.dumps([frame.data for frame in frames])


@pytest.mark.parametrize("release", ["hold", "sentence"])
@pytest.mark.parametrize("api", REPLIES)
@settings(max_examples=60)
@given(
    parts=st.tuples(st.sampled_from([QUOTE, *PARTS]), *[st.sampled_from(PARTS)] * 3),
    size=st.integers(1, 200),
    data=st.data(),
)
def test_however_a_stream_is_cut_the_result_is_the_same_and_nothing_unchecked_leaves(
    api, release, parts, size, data
):
    text = "".join(parts)
    stream = b"".join(REPLIES[api](text, stream=True, size=size))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=40)))
    result, everything = exchange(
        api, release, [stream[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    )
    assert result == exchange(api, release, [b"".join(REPLIES[api](text, stream=True, size=999))])[0]
    assert not re.search(r"UNI|Quo|a year|Unused|\*\*", result + everything)


def test_a_checked_sentence_leaves_while_the_model_is_still_writing(start, upstream):
    chunks, go_on = chat(GOOD + " Unused leave expires on 31 March.", stream=True), threading.Event()
    upstream.sends(*chunks[:-4], go_on, *chunks[-4:], type="text/event-stream")
    guard, seen = start(streaming={"release": "sentence"}), ""
    for chunk in guard.openai.chat.completions.create(
        model="m", messages=[], stream=True, extra_body=guard.body()
    ):
        seen += chunk.choices[0].delta.content or ""
        if seen == ANSWER:
            go_on.set()
    assert seen == ANSWER + " Unused leave expires on 31 March."


def test_in_shadow_chunks_flow_at_once(start, upstream):
    chunks, go_on = chat(GOOD, stream=True), threading.Event()
    upstream.sends(chunks[0], go_on, *chunks[1:], type="text/event-stream")
    guard = start(mode="shadow")
    with guard.stream(json=guard.body(stream=True)) as reply:
        assert next(reply.iter_raw()) == chunks[0]
        go_on.set()
