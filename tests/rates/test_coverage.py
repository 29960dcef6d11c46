import pytest

from benchmarks.coverage import SCENARIOS, simulate


@pytest.mark.parametrize("name", ["usual", "rare faults", "unequal chances", "shed checks", "cherry-picking"])
def test_intervals_cover_the_truth_and_beat_labels_alone(name):
    results = simulate(SCENARIOS[name], 100)
    assert len(results) == 3
    assert sum(result["coverage"] for result in results.values()) / 3 >= 0.93
    for result in results.values():
        assert result["known"] == 1
        assert abs(result["bias"]) < 0.01
        assert result["to_exact"] < 1
