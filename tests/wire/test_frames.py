import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from guard.wire.frames import FrameReader, Framing


@given(
    st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=9), max_size=2), max_size=5),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([Framing.SSE, Framing.NDJSON]),
    st.lists(st.integers(0, 300)),
)
def test_a_stream_gives_the_same_events_wherever_it_is_cut(events, end, framing, cuts):
    form = f": hi{end}{end}event: x{end}data: %s{end}{end}" if framing is Framing.SSE else f"%s{end}"
    data = "".join(form % json.dumps(event, ensure_ascii=False) for event in events).encode()
    reader = FrameReader(framing)
    frames = [frame for a, b in pairwise([0, *sorted(cuts), None]) for frame in reader.feed(data[a:b])]
    assert [frame.data for frame in frames + reader.close() if frame.data is not None] == events


def test_an_events_data_may_span_lines_and_lack_its_last_blank_line():
    reader = FrameReader(Framing.SSE)
    assert reader.feed(b'\xef\xbb\xbfdata:{"a":\ndata: 1}') == []
    assert [frame.data for frame in reader.close()] == [{"a": 1}]
