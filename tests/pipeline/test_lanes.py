import asyncio
import threading
from contextlib import asynccontextmanager

import pytest

from guard.core.errors import Overloaded
from guard.core.findings import Check
from guard.pipeline.lanes import Lane, Lanes


@asynccontextmanager
async def occupied(*lanes):
    """Each lane's one thread is busy until the block ends."""
    go_on, begun = threading.Event(), threading.Semaphore(0)
    tasks = [asyncio.create_task(lane.run(lambda: (begun.release(), go_on.wait(60)))) for lane in lanes]
    for _ in lanes:
        await asyncio.to_thread(begun.acquire)
    try:
        yield tasks
    finally:
        go_on.set()


def test_a_shorter_text_overtakes_very_long_ones_and_takes_a_place_from_them():
    async def story():
        lane, order = Lane("bulk", 1, 3), []
        async with occupied(lane):
            sizes = (500_000, 600_000, 700_000, 30_000)
            jobs = [asyncio.create_task(lane.run(lambda n=size: order.append(n), size)) for size in sizes[:3]]
            await asyncio.sleep(0)
            assert lane.wait(30_000) == 0 < lane.wait(500_000)
            jobs.append(asyncio.create_task(lane.run(lambda: order.append(30_000), 30_000)))
            await asyncio.sleep(0)
        ends = await asyncio.gather(*jobs, return_exceptions=True)
        assert [isinstance(end, Overloaded) for end in ends] == [False, True, True, False]
        assert order == [30_000, 500_000]

    asyncio.run(story())


def test_long_texts_hold_up_no_stage_of_an_ordinary_request():
    async def story():
        lanes = Lanes(1, 100)
        async with occupied(lanes.reader(10**6), lanes.scorer(Check.GATE, 10**6, True)):
            long = [asyncio.create_task(lanes.read(10**6, int)) for _ in range(5)]
            assert await lanes.read(20_000, int) == await lanes.reader(20_000).run(int) == 0
            assert await lanes.scorer(Check.GATE, 20_000, True).run(int) == 0
            assert lanes.wait() == 0 < lanes.long_wait(10**6)
            assert not any(each.done() for each in long)
        await asyncio.gather(*long)

    asyncio.run(story())


def test_a_lane_is_stuck_only_while_its_threads_hold_work_that_was_given_up(monkeypatch):
    async def story():
        lanes = Lanes(1, 100)
        async with occupied(lanes.reading) as [task]:
            assert not lanes.is_stuck
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert lanes.is_stuck
        await lanes.reading.run(int)
        assert not lanes.is_stuck

    monkeypatch.setattr("guard.pipeline.lanes.STUCK_SECONDS", -1)
    asyncio.run(story())
