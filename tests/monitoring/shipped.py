"""The monitoring files that ship, and the programs that read them."""

import json
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "config/prometheus"
DASHBOARD = ROOT / "config/grafana/dashboards/guard.json"
BOARD = json.loads(DASHBOARD.read_text())
PANELS = {panel["title"]: panel for panel in BOARD["panels"] if panel["type"] != "row"}


def needs(program, package):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}: install {package}")
