"""Clients in other languages. Run by scripts/test-clients."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.clients import INSTALLED
from tests.support.replies import ANSWER, GOOD, LEAVE, PHRASE, QUESTION, reply_to

pytestmark = pytest.mark.clients
HERE = Path(__file__).parent


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.splitlines()


@pytest.mark.parametrize(("mode", "expected"), [("enforce", [ANSWER, PHRASE]), ("off", [GOOD, GOOD])])
def test_javas_default_client_is_served(start, upstream, mode, expected):
    upstream.says(GOOD)
    guard, asked = start(mode=mode), (QUESTION, "Who won the 2018 World Cup?")
    prompts = (f"{question}\n\nAnswer using the following information:\n{LEAVE}" for question in asked)
    bodies = (json.dumps({"model": "m", "messages": [{"role": "user", "content": each}]}) for each in prompts)
    replies = run("java", HERE / "Ask.java", f"{guard.url}/v1/chat/completions", *bodies)
    assert [json.loads(reply)["choices"][0]["message"]["content"] for reply in replies] == expected


@pytest.mark.parametrize(("draft", "expected"), [(GOOD, ANSWER), (GOOD.replace("25", "40"), PHRASE)])
def test_the_vercel_ai_sdk_reads_each_dialect(start, upstream, tmp_path, draft, expected):
    def model(seen):
        searches = LEAVE.encode() not in seen.body
        return reply_to(seen, "" if searches else draft, tool=searches)

    upstream.script = model
    (tmp_path / "node_modules").symlink_to(INSTALLED / "ai/node_modules")
    script = shutil.copy(HERE / "ask.mjs", tmp_path)
    said = json.loads(run("node", script, f"{start().url}/v1", QUESTION, LEAVE)[-1])
    assert (len(said), {way: text for way, text in said.items() if text != expected}) == (12, {})
