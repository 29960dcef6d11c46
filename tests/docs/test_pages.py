import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from typer.main import get_command

import guard
from guard.cli.main import app
from guard.core.decision import Reason
from guard.core.settings import Settings, merged

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = get_command(app).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


@each_page
def test_every_command_has_the_flags_that_it_is_shown_with(page):
    for name, rest in re.findall(r"(?:^|\$ |`)guard ([a-z]+)\b([^`\n#]*)", page.read_text(), re.M):
        if flags := set(re.findall(r"(?<![\w-])--[a-z-]+", rest)):
            assert flags <= {flag for each in COMMANDS[name].params for flag in each.opts} | {"--help"}, rest


@each_page
def test_every_settings_example_is_valid(page):
    for block in blocks(page, "yaml"):
        written = YAML(typ="safe", pure=True).load(block)
        if set(written) & set(Settings.model_fields):
            assert Settings.model_validate(merged({"judge": {"model": "m"}}, written)).model_fields_set


def test_the_python_examples_of_the_placements_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(ROOT / "docs/connecting.md", "python"):
        exec(block, names)
    assert names["decision"]["faithfulness"]["passed"]


def test_the_settings_page_is_what_the_code_says():
    written = subprocess.check_output([sys.executable, "scripts/settings-page"], cwd=ROOT, text=True)
    assert (ROOT / "docs/settings.md").read_text() == written


def test_every_public_name_is_listed_and_every_page_is_in_the_readme():
    listed, readme = (ROOT / "docs/public-names.md").read_text(), PAGES[0].read_text()
    names = [*(f"guard.{name}" for name in guard.__all__), *(f"guard {name}" for name in COMMANDS), *Reason]
    assert [name for name in names if f"`{name}`" not in listed] == []
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []
