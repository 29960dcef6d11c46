"""Do the 95% intervals cover the true rates, and are they narrower than labels alone would give?

python benchmarks/coverage.py [RUNS [SCENARIO]...]
"""

import sys
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import betaincinv

from guard.core.labels import Label, Source
from guard.rates.estimates import Samples, estimate
from guard.rates.fairness import Placed, keep_fair
from guard.rates.population import Tally, sizes
from guard.rates.shares import Cell, Seen

RATES = ("false_abstention", "correct_abstention", "hallucination", "false_abstention_in_documents")
SAID = (False, True, None)
DETECTOR = ("clear", "flagged", "unchecked")
CELLS = [Cell("answer", "", said, True) for said in DETECTOR] + [
    Cell("abstain", reason, "unchecked", False) for reason in ("low_relevance", "model_abstained")
]


@dataclass(frozen=True)
class Scenario:
    requests: int = 20_000
    labels: int = 300
    answerable: float = 0.75
    false_abstention: float = 0.08
    correct_abstention: float = 0.85
    hallucination: float = 0.10
    # The chance of noticing a fault, and of a false alarm.
    detector: tuple[float, float] = (0.8, 0.08)
    judge: tuple[float, float] | None = (0.9, 0.05)
    # The share of the audit that the judge's budget reaches.
    judged: float = 1
    # In the window's two halves.
    chances: tuple[float, float] = (0.1, 0.1)
    # How many times as common the faults are in the second half, and the share of its checks shed.
    drift: float = 1
    shed: float = 0
    # The share of the audit's faults that someone seeks out and labels.
    picked: float = 0
    # Of the unanswerable questions, the share that retrieval missed, and of which labellers say so.
    missed: float = 0.2
    said: float = 1


SCENARIOS = {
    "usual": Scenario(),
    "no judge": Scenario(judge=None),
    "judge sees a third": Scenario(judged=1 / 3),
    "few labels": Scenario(labels=50),
    "many labels": Scenario(labels=1000),
    "rare faults": Scenario(false_abstention=0.01, hallucination=0.01, correct_abstention=0.98),
    "poor detector and judge": Scenario(detector=(0.55, 0.3), judge=(0.6, 0.3)),
    "unequal chances": Scenario(chances=(0.2, 0.04), drift=3),
    "shed checks": Scenario(shed=0.7, drift=3),
    "cherry-picking": Scenario(picked=0.5),
    "documents seldom said": Scenario(said=0.4),
}


def run(case, rng):
    """For each rate: the truth, the guard's estimate, and the interval from the queue's labels alone."""
    late = np.arange(case.requests) >= case.requests // 2

    def happens(chance):
        return rng.random(case.requests) < chance

    worse = np.where(late, case.drift, 1)
    answerable = happens(case.answerable)
    abstained = happens(np.where(answerable, case.false_abstention * worse, case.correct_abstention))
    unfaithful = happens(case.hallucination * worse) & ~abstained
    chance = np.where(late, case.chances[1], case.chances[0])
    audited = happens(chance)
    said = np.where(happens(case.shed * late) & ~audited, 2, happens(np.where(unfaithful, *case.detector)))
    cell = np.where(abstained, 3 + happens(np.where(answerable, 0.5, 0.2)), said)
    hour, drawn = np.arange(case.requests) * 12 // case.requests, np.flatnonzero(audited)
    key = hour * len(CELLS) + cell
    counts = zip(np.bincount(key).tolist(), np.bincount(key, audited).tolist(), strict=True)
    tallies = [Tally(at // 5, CELLS[at % 5], n, int(a)) for at, (n, a) in enumerate(counts) if n]

    queued = np.zeros(case.requests, bool)
    queued[rng.choice(drawn, case.labels, replace=False)] = True
    counted = {"answerable": queued, "faithful": queued & ~abstained}
    if case.picked:
        labelled = queued | (happens(case.picked) & (unfaithful | (answerable & abstained)))
        fair = keep_fair(list(_placed(drawn, labelled, queued, abstained, answerable, unfaithful)))
        for verdict in counted:
            counted[verdict] = np.zeros(case.requests, bool)
            counted[verdict][[int(id) for id in fair if getattr(fair[id], verdict) is not None]] = True
    judged, samples = rng.random(len(drawn)) < (case.judged if case.judge else 0), {}
    for verdict, fault in (("answerable", ~answerable[drawn]), ("faithful", unfaithful[drawn])):
        guess = np.where(judged, rng.random(len(drawn)) >= np.where(fault, *(case.judge or (0, 0))), 2)
        kind, truth = (cell[drawn] * 2 + late[drawn]) * 9 + guess * 3, counted[verdict][drawn]
        alike = np.bincount(np.concatenate([kind[judged] + 2, kind[truth] + ~fault[truth]])).tolist()
        samples[verdict] = [
            Seen(CELLS[at // 18], case.chances[at // 9 % 2], SAID[at // 3 % 3], SAID[at % 3], rows)
            for at, rows in enumerate(alike)
            if rows
        ]
    in_documents, known = answerable | happens(case.missed), answerable | happens(case.said)
    labelled = np.flatnonzero(counted["answerable"]).tolist()
    seen = {
        at: Seen(CELLS[cell[at]], chance[at], None, bool(in_documents[at]) if known[at] else None)
        for at in labelled
    }
    by_documents = {
        "in_documents": [seen[at] for at in labelled if known[at]],
        "missed": [seen[at] for at in labelled if not answerable[at]],
    }
    found = estimate(sizes(tallies), Samples(**samples, **by_documents), "enforce", Source.PERSON)
    parts = (
        (abstained, answerable),
        (abstained, ~answerable),
        (unfaithful, ~abstained),
        (abstained, in_documents),
    )
    for name, (event, among) in zip(RATES, parts, strict=True):
        given = among & queued & (known if name.endswith("documents") else True)
        alone = _alone(event[given], 1 / chance[given])
        yield name, event[among].mean(), getattr(found, name), alone


def _placed(drawn, labelled, queued, abstained, answerable, unfaithful):
    after = [*map(str, drawn[1:].tolist()), None]
    alike, firsts = {}, set()
    for group in (drawn[abstained[drawn]].tolist(), drawn[~abstained[drawn]].tolist()):
        alike |= pairwise(group)
        firsts |= set(group[:1])
    for place in np.flatnonzero(labelled[drawn]).tolist():
        at = int(drawn[place])
        faithful = None if abstained[at] else not unfaithful[at]
        label = Label(str(at), Source.PERSON, bool(answerable[at]), None, faithful, queued=bool(queued[at]))
        yield Placed(label, after[place], str(alike[at]) if at in alike else None, not place, at in firsts)


def _alone(events, weights):
    """Clopper and Pearson's width and Wilson's, at the weights' effective size."""
    if not len(events):
        return 1, 1
    size, share = weights.sum() ** 2 / (weights**2).sum(), np.average(events, weights=weights)
    yes, no = size * share, size * (1 - share)
    low = betaincinv(yes, no + 1, 0.025) if events.any() else 0
    high = 1 if events.all() else betaincinv(yes + 1, no, 0.975)
    return high - low, 2 * 1.96 * np.sqrt(yes * no / size + 1.96**2 / 4) / (size + 1.96**2)


def simulate(case, runs, seed=0):
    """For each rate: coverage, mean error, width over that of labels alone, and how often it was known."""
    rng, seen = np.random.default_rng(seed), defaultdict(list)
    for _ in range(runs):
        for name, truth, rate, alone in run(case, rng):
            if rate.estimate is not None:
                covered = rate.low <= truth <= rate.high
                seen[name].append((covered, rate.estimate - truth, rate.high - rate.low, *alone))
    results = {}
    for name, rows in seen.items():
        covered, bias, width, exact, wilson = np.mean(rows, axis=0)
        results[name] = {
            "coverage": covered,
            "bias": bias,
            "width": width,
            "to_exact": width / exact,
            "to_wilson": width / wilson,
            "known": len(rows) / runs,
        }
    return results


if __name__ == "__main__":
    for title, scenario in SCENARIOS.items():
        if sys.argv[2:] and title not in sys.argv[2:]:
            continue
        for rate, result in simulate(scenario, int(sys.argv[1]) if sys.argv[1:] else 2000, seed=1).items():
            figures = "  ".join(f"{key} {value:.3f}" for key, value in result.items())
            print(f"{title:24}{rate:31}{figures}", flush=True)
