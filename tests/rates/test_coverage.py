import pytest

from benchmarks.coverage import SCENARIOS, simulate


@pytest.mark.parametrize(
    "name",
    ["usual", "rare faults", "unequal chances", "shed checks", "cherry-picking", "documents seldom said"],
)
def test_intervals_cover_the_truth_and_beat_labels_alone(name):
    results = simulate(SCENARIOS[name], 100)
    assert len(results) == 4
    assert sum(result["coverage"] for result in results.values()) / 4 >= 0.93
    for rate, result in results.items():
        assert result["known"] == 1
        assert abs(result["bias"]) < 0.01
        # The judge says nothing of the documents, so it cannot narrow that interval.
        assert result["to_exact"] < 1 or rate.endswith("in_documents")
