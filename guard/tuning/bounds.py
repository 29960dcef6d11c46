"""Exact binomial bounds, and the thresholds that they certify. No I/O."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, betaincinv

Floats = NDArray[np.float64]
_DIGITS = 6


def allowed_errors(rows: int, rate: float, confidence: float) -> int:
    """The most errors that still show a true rate of at most `rate`. -1: not even none would."""
    return int(np.count_nonzero(bdtr(np.arange(rows), rows, rate) <= 1 - confidence)) - 1


def rows_needed(rate: float, confidence: float, errors: int = 0) -> int:
    """The fewest rows among which so many errors still certify `rate`."""
    low, high = errors, errors + 1
    while bdtr(errors, high, rate) > 1 - confidence:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if bdtr(errors, middle, rate) > 1 - confidence else (low, middle)
    return high


def upper_bound(errors: int, rows: int, confidence: float) -> float:
    """Clopper and Pearson's, one-sided."""
    return 1.0 if errors >= rows else float(betaincinv(errors + 1, rows - errors, confidence))


def certified_min_score(answerable: Sequence[float] | Floats, rate: float, confidence: float) -> float | None:
    """Where fixed-sequence testing from the lowest threshold upwards ends, since errors only grow.

    The gate stops scores strictly below the threshold, so ties with it pass and can only help.
    """
    errors = allowed_errors(len(answerable), rate, confidence)
    return None if errors < 0 else round_down(np.partition(answerable, errors)[errors])


def estimated_min_score(answerable: Sequence[float], rate: float) -> float:
    """Meets the rate on these very rows, and promises nothing about others."""
    return round_down(sorted(answerable)[int(rate * len(answerable))])


def round_down(score: float) -> float:
    """Rounding up would stop the very row that set the threshold, and all that tie with it."""
    return float(Context(_DIGITS, ROUND_FLOOR).create_decimal(repr(float(score))))


def round_up(risk: float) -> float:
    return float(Context(_DIGITS, ROUND_CEILING).create_decimal(repr(float(risk))))
