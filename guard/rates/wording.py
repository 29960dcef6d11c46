"""The rates as plain text."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from guard.core.labels import Source
from guard.rates.estimates import Rate
from guard.rates.report import Rates

_TITLES = {
    "hallucination": "Hallucination",
    "hallucination_if_enforced": "  if enforced",
    "false_abstention": "False abstention",
    "false_abstention_in_documents": "  by the documents",
    "correct_abstention": "Correct abstention",
    "correct_abstention_in_documents": "  by the documents",
}


def describe(rates: Rates) -> str:
    return "\n".join(_lines(rates))


def _lines(rates: Rates) -> Iterator[str]:
    start, end = (f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M}" for at in (rates.start, rates.end))
    yield f"Profile {rates.profile}, {rates.mode} mode, {start} to {end} UTC"
    if rates.mode == "shadow":
        yield "Nothing was withheld: an abstention is what enforce mode would have done."
    yield f"\n{'Rate':20}{'Estimate':>8}  {'95% interval':17}From"
    for name, title in _TITLES.items():
        if rates.mode == "shadow" or name != "hallucination_if_enforced":
            yield f"{title:20}{_rate(getattr(rates, name))}"
    if table := rates.table:
        title = "Estimated" if table.source == Source.PERSON else "By the judge"
        yield f"\n{title:14}{'answered':>10}{'abstained':>11}"
        yield f"{'answerable':14}{table.good:10,.0f}{table.false_abstention:11,.0f}"
        yield f"{'unanswerable':14}{table.missed_abstention:10,.0f}{table.correct_abstention:11,.0f}"
    yield f"\nRequests: {_counts(rates.decisions)}"
    if rates.reasons:
        yield f"Reasons: {_counts(rates.reasons)}"
    if rates.flagged_share is not None:
        yield f"Flagged by the detector (a guess): {rates.flagged_share:.1%} of {rates.checked:,} checked"
    people, judge = (rates.audit_labels[source] for source in (Source.PERSON, Source.JUDGE))
    yield f"Audit: {rates.audited:,} drawn, {people:,} labelled by people, {judge:,} by the judge"
    if rates.picked_labels:
        yield f"Left out, as they may have been picked: {rates.picked_labels:,} of people's labels"
    if rates.thumbs_up or rates.thumbs_down:
        yield f"Thumbs (in no rate): {rates.thumbs_up:,} up, {rates.thumbs_down:,} down"
    if needed := max(rates.hallucination.labels_needed, rates.false_abstention.labels_needed):
        yield "\nLabel the queue on the review page (the admin port)."
        if rates.audited - people < needed:
            yield "The audit has too few requests left: wait for more traffic, or raise audit.rate."


def _rate(rate: Rate) -> str:
    more = f"at least {rate.labels_needed} more label{'s' * (rate.labels_needed != 1)}"
    if rate.estimate is None:
        return f"{'unknown':>8}  {'':17}{f'needs {more}' if rate.labels_needed else 'no such requests'}"
    figures = f"{rate.estimate:8.1%}  {f'{rate.low:.1%} to {rate.high:.1%}':17}{rate.labels:,} labels by"
    if rate.source == Source.PERSON:
        return f"{figures} people"
    return f"{figures} the judge, uncorrected; needs {more} by people"


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
