"""A proposal in words."""

from collections.abc import Iterator

from guard.core.decide import Policy, fault
from guard.core.findings import Check
from guard.text.terminal import one_line, shortened
from guard.tuning.proposal import Flip, Proposal, Step
from guard.tuning.sample import SHOWN


def headline(proposal: Proposal) -> list[str]:
    """The verdict, then what it rests on."""
    goal, choice = proposal.goal, proposal.choice
    rate, unit = f"{100 * goal.rate:g}%", "answers" if goal.kind == "hallucination" else "answerable rows"
    promise = {
        "gate": f"the gate stops at most {rate} of answerable questions",
        "joint": f"the whole policy refuses at most {rate} of answerable questions",
        "hallucination": f"at most {rate} of delivered answers have an unsupported claim",
    }[goal.kind]
    sure = f"{100 * goal.confidence:g}% confidence"
    if choice.certified and proposal.proposed:
        return [
            f"Certified: {thresholds(proposal, proposal.proposed)}",
            f"With {sure}, {promise}.",
            f"Errors seen: {choice.errors:,} in {choice.rows:,} {unit}.",
            *warnings(proposal),
        ]
    lines = [
        f"Not certified: label at least {choice.labels_needed:,} more {unit}, drawn at random.",
        f"{choice.rows:,} so far cannot show with {sure} that {promise}.",
    ]
    if proposal.proposed:
        lines.append(f"Uncertified estimate: {thresholds(proposal, proposal.proposed)}")
    return [*lines, *warnings(proposal)]


def warnings(proposal: Proposal) -> Iterator[str]:
    if Check.GATE in proposal.switched_off and proposal.proposed:
        yield (
            f"Warning: gate.min_score {proposal.proposed.min_score:g} would in effect switch the gate off: "
            "no unanswerable row scores below it. Raise the budget, or try a better gate.model."
        )
    if Check.FAITHFULNESS in proposal.switched_off and proposal.proposed:
        yield (
            f"Warning: faithfulness.max_risk {proposal.proposed.max_risk:g} would in effect switch that "
            "check off: no unfaithful row is above it. Change the budget, or try another checker."
        )


def thresholds(proposal: Proposal, policy: Policy) -> str:
    risk = f", faithfulness.max_risk {policy.max_risk:g}" if proposal.goal.kind != "gate" else ""
    return f"gate.min_score {policy.min_score:g}{risk}"


def label_names(proposal: Proposal) -> dict[bool | None, str]:
    return {True: proposal.goal.verdict, False: f"un{proposal.goal.verdict}", None: "unlabelled"}


def table_titles(proposal: Proposal) -> dict[str, str]:
    titles = {"now": f"Now: {thresholds(proposal, proposal.now)}"}
    if proposal.proposed:
        word = "Proposed" if proposal.choice.certified else "Uncertified"
        titles["proposed"] = f"{word}: {thresholds(proposal, proposal.proposed)}"
    return titles


def against_budget(proposal: Proposal, name: str) -> tuple[str, bool | None]:
    """What one of the tables' policies does to the labelled rows, and whether that is over the budget."""
    table, kind = proposal.tables[name], proposal.goal.kind
    if kind == "hallucination":
        errors, rows = table.no_answered, table.no_answered + table.yes_answered
        said = f"{errors:,} of {rows:,} delivered answers are unfaithful"
    elif kind == "joint":
        errors, rows = table.yes_abstained, table.yes_abstained + table.yes_answered
        said = f"It refuses {errors:,} of {rows:,} answerable questions"
    else:
        policy = proposal.proposed if name == "proposed" and proposal.proposed else proposal.now
        scored = [case for case in proposal.sample.cases if case.answerable and case.score is not None]
        errors = sum(bool(fault(Check.GATE, case.scored, policy)) for case in scored)
        said = f"The gate stops {errors:,} of {(rows := len(scored)):,} answerable questions"
    if not rows:
        return f"{said}.", None
    return f"{said}, or {errors / rows:.1%}.", errors / rows > proposal.goal.rate


def below_threshold(proposal: Proposal) -> str:
    return "stop or doubt" if proposal.now.verifies else "stop"


def share(step: Step) -> str:
    return f"{step.at_least:.1%}" + (f" to {step.at_most:.1%}" if step.at_most > step.at_least else "")


def mark(proposal: Proposal, step: Step) -> str:
    policies = {"now": proposal.now, "proposed": proposal.proposed}
    return ", ".join(name for name, each in policies.items() if each and each.min_score == step.min_score)


def score_of(flip: Flip) -> str:
    return "" if flip.score is None else f"{'' if flip.exact else '≥'}{flip.score:.2f}"


def describe(proposal: Proposal) -> str:
    return "\n".join(_lines(proposal))


def _lines(proposal: Proposal) -> Iterator[str]:
    sample, names = proposal.sample, label_names(proposal)
    yield from headline(proposal)
    yield f"Scorer: {_plain(sample.scorer or 'none')}"
    for name, table in proposal.tables.items():
        yield f"\n{table_titles(proposal)[name]}\n{'':14}{'answered':>10}{'abstained':>11}"
        yield f"{names[True]:14}{table.yes_answered:10,}{table.yes_abstained:11,}"
        yield f"{names[False]:14}{table.no_answered:10,}{table.no_abstained:11,}"
    if flips := proposal.flips:
        more = " (--report and --json list all)" * (len(flips) > SHOWN)
        yield f"\n{len(flips):,} would flip, those for the worse first{more}:"
        for flip in flips[:SHOWN]:
            yield f"  to {flip.to:8}{names[flip.label]:13}{score_of(flip):>7}  {_plain(flip.question, 70)}"
    if proposal.steps:
        yield f"\nOf {sample.requests:,} scored requests, the gate would {below_threshold(proposal)}:"
        yield f"{'min_score':>12}"
        for step in proposal.steps:
            yield f"{step.min_score:12g}  {share(step):>6}  {mark(proposal, step)}".rstrip()
    if not proposal.choice.certified and sample.label_next:
        yield "\nLabel these next, skipping none (for the log, in the review page's queue):"
        yield from (f"  {_plain(each.id, 40)}  {_plain(each.question, 70)}" for each in sample.label_next)
    yield from (f"\n{note}" for note in proposal.notes)


def _plain(text: str, most: int = 300) -> str:
    return one_line(shortened(text, most))
