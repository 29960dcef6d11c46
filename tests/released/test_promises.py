"""Each folder here was written by that release, and is never written again."""

import json
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from guard.evals.run import load_run
from guard.files.rows import read_rows
from guard.files.settings import load_settings
from tests.support.public_names import keys, public_names

each_release = pytest.mark.parametrize("release", [Path(__file__).with_name("0.1.0")], ids=lambda f: f.name)


@each_release
@pytest.mark.filterwarnings("ignore:Duplicate Operation ID")
def test_no_public_name_has_gone(release, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sorted(set((release / "names.txt").read_text().splitlines()) - public_names()) == []


@each_release
def test_a_settings_file_opens_whole(release):
    written = YAML(typ="safe", pure=True).load(release / "settings.yaml")
    assert set(keys(written, "")) == set(
        keys(load_settings(release / "settings.yaml").model_dump(exclude_unset=True), "")
    )


@each_release
def test_a_saved_run_opens_whole(release):
    written, run = json.loads((release / "run.json").read_text()), load_run(release / "run.json")
    assert [row.scores for row in run.rows] == [row["scores"] for row in written["rows"]]
    assert (run.methods, run.set_digest) == (written["methods"], written["set_digest"])


@each_release
def test_an_export_opens_whole(release):
    answered, *rest = read_rows(release / "export.csv")
    assert (answered.answer, answered.answerable) == ("You get 25 days of paid leave a year.", True)
    assert answered.quote in answered.contexts[0]
    assert [row.decision for row in rest] == ["abstain"] * 4
