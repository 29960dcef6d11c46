"""The real frameworks, in an environment of their own. Run by scripts/test-examples."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.replies import CAKE, PHRASE

pytestmark = pytest.mark.examples

ROOT = Path(__file__).parents[2]
PYTHON = os.environ.get("EXAMPLES_PYTHON") or ROOT / ".venv-examples/bin/python"
ASKED = "What should I do with a cake that a customer has returned?"
QUOTE = 'Quote: "When a customer returns a cake, keep it sealed and send it to the central kitchen"\n'
ANSWER = "Keep it sealed and send it to the central kitchen."


@pytest.mark.parametrize("framework", ["langchain", "llamaindex", "haystack"])
def test_a_stock_pipeline_is_guarded_by_changing_its_base_url(start, upstream, framework):
    upstream.says(QUOTE + ANSWER)
    bot = [PYTHON, ROOT / f"examples/{framework}_bot.py", "--base-url", f"{start().url}/v1"]
    questions = [ASKED, "Who won the 2018 World Cup?", "Explain quantum chromodynamics"]
    done = subprocess.run([*bot, *questions], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [ANSWER, PHRASE, PHRASE], [seen.json for seen in upstream.requests]
    assert len(upstream.requests) == 1


def test_a_langserve_app_is_guarded_and_its_own_client_reads_the_replies(start):
    script = [PYTHON, Path(__file__).with_name("langserve_app.py")]
    with subprocess.Popen([*script, "serve", CAKE, ANSWER], stdout=subprocess.PIPE) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}"
            guard = start(upstream={"kind": "app", "url": url}, app={"preset": "langserve"})
            ask = [*script, "ask", f"{guard.url}/rag", ASKED, "Who won the 2018 World Cup?"]
            done = subprocess.run(ask, capture_output=True, text=True, timeout=300)
        finally:
            server.terminate()
    assert done.returncode == 0, done.stderr
    assert list(map(json.loads, done.stdout.splitlines())) == [[ANSWER, ANSWER, 1], [PHRASE, PHRASE, 0]]
