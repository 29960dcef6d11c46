"""A report as titled tables of plain text, which the terminal and the HTML page both show."""

from collections import Counter
from dataclasses import dataclass

from guard.evals.comparison import Comparison
from guard.evals.diagnosis import ADVICE, MODEL_AT_FAULT, diagnose_row, trust
from guard.evals.report import Report
from guard.evals.run import TARGETS, Result, is_below
from guard.evals.summary import abstention, wilson

NONE = "–"


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    head: list[str]
    rows: list[list[str]]
    # The columns that hold figures.
    figures: range
    # The rows that miss their target.
    missed: tuple[int, ...] = ()


def number(value: float | None, form: str = ".2f") -> str:
    return NONE if value is None else format(value, form)


def cell(row: Result, name: str) -> str:
    return "?" if name in row.unscored else number(row.scores.get(name))


def outcome(row: Result) -> str:
    if row.declined:
        return "answered in part"
    return f"{row.outcome} ({row.reason})" if row.outcome == "abstained" and row.reason else row.outcome


def short(name: str) -> str:
    return name.rpartition("_")[2]


def origin(report: Report) -> str:
    run = report.run
    corpus = f", corpus {run.corpus_version}" if run.corpus_version else ""
    return f"{run.set}: {len(run.rows)} questions, {run.target or 'recorded answers'}{corpus}, {run.made}."


def findings(report: Report) -> list[str]:
    rows = Counter(fault for row in report.run.rows for fault in diagnose_row(row))
    lines = [f"{fault.capitalize()} (rows: {rows[fault]}). {ADVICE[fault]}" for fault in report.diagnosis]
    if MODEL_AT_FAULT in report.diagnosis and (caveat := trust(report.run)):
        lines.insert(report.diagnosis.index(MODEL_AT_FAULT), caveat)
    return lines or ["The set meets every target that was scored."]


def summaries(report: Report) -> list[Table]:
    return [_means(report), _abstention(report), *(_changes(report.comparison) if report.comparison else [])]


def _span(interval: tuple[float, float] | None, form: str = ".2f") -> str:
    return f"{interval[0]:{form}} to {interval[1]:{form}}" if interval else NONE


def _means(report: Report) -> Table:
    rows = [
        [name, number(m.mean), _span(m.interval), number(TARGETS.get(name))]
        + [str(count) for count in (m.scored, m.not_applicable, m.missing)]
        for name, m in report.means.items()
    ]
    head = ["metric", "mean", "95% interval", "target", "scored", "n/a", "unscored"]
    means = enumerate(report.means.items())
    missed = (at for at, (name, m) in means if m.mean is not None and is_below(m.mean, TARGETS.get(name, 0)))
    return Table("Scores", head, rows, range(1, 7), tuple(missed))


def _abstention(report: Report) -> Table:
    counts, rows = abstention(report.run), []
    for label, kind in (("answerable", "false"), ("unanswerable", "correct")):
        total, abstained = counts[label], counts[f"{kind}_abstentions"]
        share = abstained / total if total else None
        rate = "unknown" if share is None else f"{share:.0%} ({_span(wilson(share, total), '.0%')})"
        silent = sum(row.answerable is (label == "answerable") for row in report.run.rows) - total
        rows.append([label, str(total - abstained), str(abstained), str(silent), f"{kind}: {rate}"])
    head = ["question", "answered", "abstained", "no reply", "abstention rate (95%)"]
    return Table("Abstentions", head, rows, range(1, 4))


def _changes(comparison: Comparison) -> list[Table]:
    rows = [
        [
            name,
            number(d.before),
            number(d.after),
            number(d.change, "+.2f"),
            _span(d.interval, "+.2f"),
            str(d.pairs),
        ]
        for name, d in comparison.differences.items()
    ]
    head = ["metric", "before", "after", "change", "95% interval", "pairs"]
    tables = [Table("Against the baseline", head, rows, range(1, 6))]
    if flips := [[f.direction, f.id, f.question, f.before, f.after] for f in comparison.flips]:
        head = ["change", "id", "question", "before", "after"]
        tables.append(Table(f"Questions that flipped: {len(flips)}", head, flips, range(0)))
    return tables
