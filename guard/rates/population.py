"""How many requests each stratum holds, allowing for the checks that were shed under load."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from guard.rates.shares import Cell, Size

_Kind = tuple[str, str, bool]


class Tally(NamedTuple):
    """A cell has one for each hour."""

    hour: int
    cell: Cell
    requests: int
    audited: int


def sizes(tallies: Iterable[Tally]) -> Mapping[Cell, Size]:
    """Audited requests are shed last, so `unchecked` is no stratum that their labels speak for.

    In an hour with unchecked requests, the audit says what the detector would have made of them all.
    """
    hours: defaultdict[tuple[_Kind, int], list[Tally]] = defaultdict(list)
    overall: defaultdict[_Kind, Counter[Cell]] = defaultdict(Counter)
    for one in sorted(tallies):
        hours[_kind(one.cell), one.hour].append(one)
        overall[_kind(one.cell)][one.cell] += one.audited
    counts: defaultdict[Cell, float] = defaultdict(float)
    variances: defaultdict[Cell, float] = defaultdict(float)
    for (kind, _), group in hours.items():
        whole = overall[kind]
        if len(whole) == 1 or not whole.total() or all(one.cell.detector != "unchecked" for one in group):
            for one in group:
                counts[one.cell] += one.requests
            continue
        requests, drawn = sum(one.requests for one in group), sum(one.audited for one in group)
        mix = {one.cell: one.audited / drawn for one in group} if drawn else {}
        for cell, audited in whole.items():
            usual = audited / whole.total()
            counts[cell] += requests * (mix.get(cell, 0) if drawn else usual)
            variances[cell] += requests * (requests - drawn) * usual * (1 - usual) / max(1, drawn)
    return {
        cell: Size(count, variances[cell], overall[_kind(cell)][cell])
        for cell, count in sorted(counts.items())
        if count
    }


def _kind(cell: Cell) -> _Kind:
    return cell.decision, cell.reason, cell.delivered
