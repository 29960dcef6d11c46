"""The real frameworks, in an environment of their own. Run by scripts/test-examples."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.replies import PHRASE

pytestmark = pytest.mark.examples

ROOT = Path(__file__).parents[2]
ASKED = "What should I do with a cake that a customer has returned?"
QUOTE = 'Quote: "When a customer returns a cake, keep it sealed and send it to the central kitchen"\n'
ANSWER = "Keep it sealed and send it to the central kitchen."


@pytest.mark.parametrize("framework", ["langchain", "llamaindex", "haystack"])
def test_a_stock_pipeline_is_guarded_by_changing_its_base_url(start, upstream, framework):
    upstream.says(QUOTE + ANSWER)
    python = os.environ.get("EXAMPLES_PYTHON") or ROOT / ".venv-examples/bin/python"
    bot = [python, ROOT / f"examples/{framework}_bot.py", "--base-url", f"{start().url}/v1"]
    questions = [ASKED, "Who won the 2018 World Cup?", "Explain quantum chromodynamics"]
    done = subprocess.run([*bot, *questions], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [ANSWER, PHRASE, PHRASE], [seen.json for seen in upstream.requests]
    assert len(upstream.requests) == 1
