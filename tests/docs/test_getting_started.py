"""Runs the page's blocks in order, doing by script what it asks a person to do."""

import csv
import re
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
from ruamel.yaml import YAML

from guard.core.settings import merged
from guard.demo.chat import prompt
from guard.demo.servers import free_ports
from guard.files.settings import load_settings
from tests.support.judging import answers_and_judges
from tests.support.replies import GOOD, LEAVE, PHRASE, QUESTION
from tests.support.servers import eventually

PAGE = Path(__file__).parents[2] / "docs/getting-started.md"
OFF_TOPIC = "Who won the 2018 World Cup?"


def test_the_path_works_as_the_page_gives_it(upstream, tmp_path, monkeypatch):
    port, admin_port = free_ports(2)
    url, admin, config = (
        f"http://127.0.0.1:{port}/v1",
        f"http://127.0.0.1:{admin_port}",
        tmp_path / "guard.yaml",
    )
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    monkeypatch.setenv("GUARD_SERVER__PORT", str(port))
    monkeypatch.setenv("GUARD_ADMIN__PORT", str(admin_port))
    (tmp_path / "golden.csv").write_text(
        f"question,contexts,reference\n{OFF_TOPIC},{LEAVE},Not in the documents\n"
    )
    answers_and_judges(upstream, GOOD)

    def ask(question):
        messages = [{"role": "user", "content": prompt(question, [LEAVE])}]
        return http.post(f"{url}/chat/completions", json={"model": "m", "messages": messages})

    def shown(route):
        with suppress(httpx.TransportError):
            return (reply := http.get(admin + route)).is_success and reply.text

    def serve_and_send_traffic():
        server = stack.enter_context(subprocess.Popen(["guard", "serve"], cwd=tmp_path))
        stack.callback(server.terminate)
        eventually(lambda: server.poll() is not None or shown("/readyz"), 300)
        replies = [ask(question) for question in [QUESTION] * 60 + [OFF_TOPIC] * 5]
        assert PHRASE not in replies[-1].text
        eventually(lambda: shown(f"/api/decisions/{replies[-1].headers['x-guard-id']}"), 120)

    def fill_in_labels():
        with (tmp_path / "labels.csv").open(encoding="utf-8-sig", newline="") as sheet:
            rows = [(row["id"], row["question"] == QUESTION, "yes") for row in csv.DictReader(sheet)]
        with (tmp_path / "labels.csv").open("w", newline="") as sheet:
            csv.writer(sheet).writerows([("id", "answerable", "faithful"), *rows])

    with ExitStack() as stack:
        http = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(), re.M | re.S):
            if language == "yaml":
                YAML().dump(merged(YAML().load(config), YAML().load(block)), config)
                if "enforce" in block:
                    eventually(lambda: PHRASE in ask(OFF_TOPIC).text)
            elif language == "console":
                continue  # The installation and Open WebUI, which need a package index.
            elif block == "guard serve\n":
                serve_and_send_traffic()
            else:
                script = block.replace("http://localhost:11434", upstream.url).replace(
                    "http://127.0.0.1:8080/v1", url
                )
                done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
                assert done.returncode == 0, done.stdout + done.stderr
                if "guard export" in block:
                    fill_in_labels()
        assert 'guard_false_abstention_ratio{bound="estimate"' in shown("/metrics")
    assert load_settings(config).gate.min_score > 0
