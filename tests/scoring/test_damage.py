import subprocess
from pathlib import Path

import pytest

from guard.core.errors import ModelError
from guard.scoring import hub
from guard.scoring.onnx_model import OnnxModel

DAMAGE = {
    "cut": lambda folder: (folder / "model.onnx").write_text("wei"),
    "changed": lambda folder: (folder / "model.onnx").write_text("wEights"),
    "removed": lambda folder: (folder / "model.onnx").unlink(),
    "unnamed": lambda folder: (folder / "name").unlink(),
    "sums": lambda folder: (folder / "sums.json").write_text("{"),
}


@pytest.fixture
def exports(tmp_path, monkeypatch):
    """The folders that a stand-in for the exporter has written."""
    written = []

    def export(command, **options):
        written.append(Path(command[-1]))
        (written[-1] / "model.onnx").write_text("weights")
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(hub, "download", lambda model: tmp_path)
    monkeypatch.setattr(hub.subprocess, "run", export)
    return written


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_export_is_made_again(exports, damage):
    export = hub.exported("some/model")
    assert (hub.exported("some/model"), len(exports)) == (export, 1)
    DAMAGE[damage](export.folder)
    assert (hub.exported("some/model"), len(exports)) == (export, 2)
    assert (export.folder / "model.onnx").read_text() == "weights"


def test_where_it_cannot_be_made_again_it_is_named(exports, monkeypatch):
    DAMAGE["cut"](hub.exported("some/model").folder)
    monkeypatch.setattr(hub, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match='"some/model" is damaged in'):
        hub.exported("some/model")


def test_an_export_without_checksums_that_will_not_open_is_named_in_one_line(exports):
    folder = hub.exported("some/model").folder
    (folder / "sums.json").unlink()
    with pytest.raises(ModelError, match="Delete that folder") as raised:
        OnnxModel("some/model")
    assert str(folder) in str(raised.value)
    assert "\n" not in str(raised.value)
