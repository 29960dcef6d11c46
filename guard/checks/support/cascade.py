"""Pairs each claim with its premise, and decides which pairs are worth the entailment model's time."""

from collections.abc import Sequence
from dataclasses import dataclass

from guard.checks.claims import Statement
from guard.checks.self_reports import repeated, self_reports
from guard.checks.support.hypotheses import Hypothesis, hypothesis, in_units_of
from guard.checks.support.sources import Sources
from guard.checks.tokens import content_words
from guard.core.turn import Turn


def pairs(statements, turn):
    sources, reports = Sources(turn), self_reports(turn)
    for statement in statements:
        claim = hypothesis(statement.text, turn.question, alone=len(statements) == 1)
        chosen = sources.choose(frozenset(content_words(claim.said)))
        premise = " ".join((sources.premise(chosen), *repeated(statement.text, reports)))
        text = in_units_of(premise, claim.text)
        w=frozenset(content_words(text))
        u=sources.units[chosen[0]]
        yield premise,text,sources.weight(w&u.words)/(sources.weight(w) or 1), " ".join(content_words(text)) in " ".join(u.sequence)
