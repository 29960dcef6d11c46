import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from guard.tuning.bounds import certified_min_score, round_down, round_up, rows_needed, upper_bound


@pytest.mark.parametrize(("rate", "rows"), [(0.1, 29), (0.05, 59), (0.02, 149), (0.01, 299)])
def test_the_fewest_rows_that_certify_each_rate(rate, rows):
    assert rows_needed(rate, 0.95) == rows
    assert certified_min_score(np.arange(rows) + 3, rate, 0.95) == 3
    assert certified_min_score(np.arange(rows - 1), rate, 0.95) is None


def test_eight_right_out_of_eight_proves_only_69_percent():
    assert 1 - upper_bound(0, 8, 0.95) == pytest.approx(0.688, abs=0.001)


@given(st.floats(-1e30, 1e30))
def test_rounding_never_makes_a_threshold_stricter(value):
    assert round_down(value) <= value <= round_up(value)


def test_the_bound_breaks_in_at_most_70_of_1000_runs_with_ties_and_skew():
    draw, population, broken = np.random.default_rng(1), norm.ppf((np.arange(100_000) + 0.5) / 100_000), 0
    for shape in (np.positive, np.exp, lambda z: -np.exp(-3 * z), lambda z: np.round(4 * z)):
        truth = shape(population)
        for rows in [59, 93, 150, 400, 1000] * 50:
            threshold = certified_min_score(shape(draw.normal(size=rows)), 0.05, 0.95)
            broken += np.searchsorted(truth, threshold) / len(truth) > 0.05
    assert broken <= 70


def test_with_1000_rows_it_stops_nine_tenths_of_what_the_best_threshold_would():
    draw, gap = np.random.default_rng(2), np.sqrt(2) * norm.ppf(0.92)
    found = np.array([certified_min_score(draw.normal(size=1000), 0.05, 0.95) for _ in range(200)])
    assert norm.cdf(found + gap).mean() >= 0.9 * norm.cdf(norm.ppf(0.05) + gap)
