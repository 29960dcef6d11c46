"""Sets what the soak's clients saw against the log and the counters."""

from collections import Counter
from statistics import median

from benchmarks.soak_faults import CASES, CHECK_SECONDS
from tests.support.replies import ANSWER

# The log is written every 50 ms. The rest allows for a busy machine.
_UNWRITTEN_SECONDS = 1
_FLAT = 1.05


def report(sent: list, rows: list, counted: Counter, kills: list, samples: list[dict]) -> bool:
    times = Counter(row.user_id for row in rows if row.user_id)
    by_number = {int(row.user_id): row for row in rows if row.user_id}
    # A request that is refused before its body is read is logged without its number.
    unread = {row.id: row for row in rows if not row.user_id}
    by_number |= {each.number: unread.pop(each.id) for each in sent if each.id in unread}
    missing = [each for each in sent if each.number not in by_number]
    lost = []
    for state, since, died in kills:
        own = [each for each in missing if each.began <= died and each.ended >= since - _UNWRITTEN_SECONDS]
        missing = [each for each in missing if each not in own]
        ages = [died - each.ended for each in own if each.ended < died]
        print(
            f"Worker killed, database {state}: not logged were {len(own) - len(ages)} under way and "
            f"{len(ages)} finished, the oldest {max(ages, default=0):.2f} s before"
        )
        lost += own
    # So is that of a client that left by then, and no reply has given its id.
    left = [each for each in missing if each.case.startswith("leave")]
    nameless = len(unread)
    # One that left while no worker ran is met later, perhaps by a worker that is then killed.
    sure = sum(each.began > kills[-1][2] for each in left)
    spare = sum(each.case.startswith("leave") for each in lost)
    found = [(each, by_number[each.number]) for each in sent if each.number in by_number]
    in_log = Counter(row.reason for row in rows)
    answered = sum(each.whole for each in lost)
    uncounted = len(sent) - counted.total()
    print(f"Sent {len(sent)}; counted {counted.total()}; logged {len(rows)}; lost with a worker {len(lost)}")
    print(f"Logged: {dict(in_log)}\nCounted and not logged: {dict(counted - in_log)}")
    print(f"Drafts with the marker: {dict(Counter(each.way for each in sent if each.case != 'good'))}")
    early = sum(ANSWER in each.text for each in sent if each.way == "sentence" and each.case != "good")
    print(f"Streams that failed after a checked sentence had left: {early}")
    print(f"Slowest scrape: {max(each['scrape'] for each in samples):.2f} s")

    odd = [(each, row) for each, row in found if row.reason not in (CASES[each.case][2], "overloaded")]
    # A worker that meets a backlog, or a busy machine, can pass the run's short deadlines with no fault.
    late = [
        (each, row)
        for each, row in odd
        if row.reason in ("check_failed", "upstream_error") and each.ended - each.began > CHECK_SECONDS
    ]
    after = [round(min(abs(each.began - died) for *_, died in kills)) for each, _ in late]
    print(f"Ended at a deadline, though another outcome was due: {len(late)}")
    print(f"  sent within 30 s of a kill: {sum(seconds <= 30 for seconds in after)}")

    lived = [each for each in samples if each["at"] > kills[-1][2] + 10]
    fifths = [lived[len(lived) * at // 5 : len(lived) * (at + 1) // 5] or samples[-1:] for at in range(5)]
    sizes = {
        key: [median(each[key] for each in part) for part in fifths] for key in ("MB", "files", "threads")
    }
    for key, values in sizes.items():
        print(f"The last worker's {key}, by fifths of its life: {', '.join(f'{v:.1f}' for v in values)}")

    broken = {
        "unchecked text delivered": [each for each in sent if each.leaked],
        "logged twice": [number for number, count in times.items() if count > 1],
        "not logged, with no kill to explain it": [each for each in missing if each not in left],
        "early leavers miscounted": [] if sure <= nameless <= len(left) + spare else [(nameless, len(left))],
        "logged otherwise than the client was told": [
            (each, row)
            for each, row in found
            if each.id not in (None, row.id) or each.told not in (None, (row.reason,))
        ],
        "an outcome other than the documented one": [pair for pair in odd if pair not in late],
        "a good answer not delivered": [
            each for each, row in found if row.reason is None and ANSWER not in each.text
        ],
        "logged and not counted": list((in_log - counted).elements()),
        "counted too often or too seldom": [] if 0 <= uncounted <= len(lost) - answered else [uncounted],
        "failed scrapes": [each for each in samples if not each["scraped"]],
        "memory grew": [sizes["MB"]] if sizes["MB"][-1] > _FLAT * sizes["MB"][1] else [],
    }
    for promise, cases in broken.items():
        print(f"{len(cases):5} {promise}", *cases[:5], sep="\n        ")
    return not any(broken.values())
