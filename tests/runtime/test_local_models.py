"""Which local models a set of settings gets, and by what name."""

import pytest

from guard import Guard
from guard.core.errors import ModelError
from guard.core.settings import STOCK_NLI, Settings
from guard.runtime import local_models, scorers
from guard.runtime.summary import warnings
from guard.scoring import models
from tests.support.replies import GOOD, LEAVE, QUESTION


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_offline_guard_checks_with_the_model_that_it_has(monkeypatch, device):
    def cached(model, on="cpu"):
        if (model, on) != (STOCK_NLI, device):
            raise ModelError("There is no network.")

    monkeypatch.setattr(local_models, "prepared_name", cached)
    monkeypatch.setattr(local_models, "is_exported", lambda model: device == "cpu")
    monkeypatch.setattr(local_models, "_is_ready", local_models._is_ready.__wrapped__)
    monkeypatch.setattr(local_models, "_has_stock", local_models._has_stock.__wrapped__)
    assert local_models.checker_model(Settings(device=device)) == STOCK_NLI


def test_a_limit_tuned_on_the_first_releases_risks_brings_a_warning(monkeypatch):
    monkeypatch.setattr(models, "prepared_name", lambda model, device: "nli@1 onnx-int8")
    settings = Settings(faithfulness={"model": "nli", "max_risk": 0.4, "scorer": "nli@1 onnx-int8"})
    assert "Run `guard tune --rescore`" in warnings(settings)[0]
    assert not warnings(settings.changed({"faithfulness": {"scorer": scorers.checker_name(settings)}}))


@pytest.mark.usefixtures("scripted")
def test_one_check_alone_gets_its_embedder_before_its_deadline_starts(monkeypatch):
    wanted = []
    monkeypatch.setattr(scorers, "embedder_of", lambda settings: wanted.append(settings.has_local_models))
    with Guard() as guard:
        guard.check(QUESTION, [LEAVE], GOOD, only="citation")
    assert wanted == [True, True]
