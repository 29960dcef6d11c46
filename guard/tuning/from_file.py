"""A sample from a file of rows."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable

from guard.core.errors import InputError
from guard.files.rows import Row
from guard.tuning.measuring import Measurer
from guard.tuning.sample import SHOWN, TRAFFIC_SAMPLE, Case, Request, Sample

_BOTH = frozenset({"answerable", "faithful"})


def file_sample(name: str, rows: Iterable[Row], measurer: Measurer) -> Sample:
    sample, draw = Sample(name), random.Random(0)
    sample.notes.append(
        "The file is taken to be a random sample of your traffic. If its rows were picked or written "
        "for the purpose, the bound holds only for questions like them."
    )
    seen = Counter[str]()
    traffic: defaultdict[str, list[tuple[float, bool]]] = defaultdict(list)
    for row in rows:
        labelled = row.answerable is not None or row.faithful is not None
        found = measurer.of_row(row, with_answer=labelled)
        id, relevance = str(row.line if row.id is None else row.id), found.relevance
        if labelled:
            # A label on the part that was let out says nothing of the whole draft.
            faithful = None if row.delivered else row.faithful
            case = Case(id, row.question, found, row.answerable, faithful, _BOTH, bool(row.answer))
            sample.cases.append(case)
        elif relevance and len(sample.label_next) < SHOWN:
            sample.label_next.append(Request(id, row.question, relevance.score))
        if relevance:
            seen[relevance.scorer] += 1
            kept, entry = traffic[relevance.scorer], (relevance.score, relevance.exact)
            if len(kept) < TRAFFIC_SAMPLE:
                kept.append(entry)
            elif (at := draw.randrange(seen[relevance.scorer])) < TRAFFIC_SAMPLE:
                kept[at] = entry
    if not seen:
        raise InputError(f"{name}: no row has a question and contexts to score.")
    measurer.keep_one_scorer(sample)
    sample.scorer = sample.scorer or seen.most_common(1)[0][0]
    sample.requests, sample.traffic = seen[sample.scorer], traffic[sample.scorer]
    return sample
