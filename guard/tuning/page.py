"""A proposal as one HTML file that loads nothing else."""

from collections.abc import Sequence
from io import StringIO
from pathlib import Path

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from guard.review.rendering import report
from guard.tuning import wording
from guard.tuning.proposal import Proposal

_COLOURS = {True: "#3574d9", False: "#d99000"}
_LINES = {"now": ("#666666", "--", "s"), "proposed": ("#000000", "-", "o")}


def render(proposal: Proposal, next: Sequence[tuple[str, str]]) -> str:
    """`next` holds the commands to run, each after its reason."""
    template = Path(__file__).with_name("report.html")
    return report(template, proposal=proposal, words=wording, plots=_plots(proposal), next=next)


def _plots(proposal: Proposal) -> dict[str, Markup]:
    names, verdict = wording.label_names(proposal), proposal.goal.verdict
    exact = [case for case in proposal.sample.cases if case.score is not None and not case.bounded]
    scores = {
        label: np.sort(found)
        for label in _COLOURS
        if (found := [case.score or 0 for case in exact if getattr(case, verdict) is label])
    }
    traffic = [score for score, is_exact in proposal.sample.traffic if is_exact]
    policies = {"now": proposal.now, "proposed": proposal.proposed}
    marks = {name: policy.min_score for name, policy in policies.items() if policy}
    if not (scores or traffic):
        return {}

    axes = _axes("Gate score", "Rows")
    edges = np.histogram_bin_edges(np.concatenate([*scores.values(), traffic]), 30).tolist()
    for label, values in scores.items():
        axes.hist(values, edges, color=_COLOURS[label], alpha=0.6, label=names[label])
    if not scores:
        axes.hist(traffic, edges, color="#999999", label="all requests")
    for name, at in marks.items():
        axes.axvline(at, color=_LINES[name][0], linestyle=_LINES[name][1], label=name)
    plots = {"The scores": _svg(axes)}

    if len(scores) == 2:
        axes = _axes(f"{names[True].capitalize()}, stopped", f"{names[False].capitalize()}, stopped")
        every = np.append(np.unique(np.concatenate(list(scores.values()))), np.inf)
        x, y = (np.searchsorted(values, every) / len(values) for values in scores.values())
        axes.plot(x, y, color=_COLOURS[True])
        if proposal.goal.kind != "hallucination":
            axes.axvspan(0, proposal.goal.rate, color="#3d9a6a", alpha=0.15, label="budget")
        for name, at in marks.items():
            point = [np.mean(values < at) for values in scores.values()]
            axes.plot(*point, _LINES[name][2], color=_LINES[name][0], label=name)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        plots["The gate's trade-off"] = _svg(axes)
    return plots


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(5, 3.4), layout="constrained").add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Axes) -> Markup:
    """Safe as it is: no plot holds users' text."""
    axes.legend(frameon=False)
    drawn = StringIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Markup("<svg" + drawn.getvalue().partition("<svg")[2])
