import subprocess
import sys

import structlog

from guard import Guard
from tests.support.replies import ANSWER, LEAVE, QUESTION
from tests.support.scripted import Marked

SCRIPT = """
import logging, structlog
from guard.telemetry.logs import configure_logging
logging.basicConfig(level=logging.INFO)
configure_logging()
key = "hunter" + "2"
logging.getLogger("httpx").info("GET /?key=%s", key)
try:
    int(None)
except TypeError:
    structlog.get_logger().exception("check failed", model="one\\nforged line")
"""


def test_logs_go_to_stderr_without_urls_locals_or_forged_lines():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    assert done.stdout == ""
    assert "check failed" in done.stderr and "TypeError" in done.stderr
    assert "hunter2" not in done.stderr and "\nforged" not in done.stderr


def test_with_logging_unconfigured_a_broken_check_shows_no_text(scripted, monkeypatch, capsys):
    def broken(self, question, briefs):
        raise RuntimeError("out of order")

    monkeypatch.setattr(Marked, "weigh", broken)
    structlog.reset_defaults()
    with Guard(faithfulness={"mode": "enforce"}) as guard:
        decision = guard.check(QUESTION, [LEAVE], ANSWER)
    printed = "".join(capsys.readouterr())
    assert decision["reason"] == "check_failed"
    assert "Traceback" in printed and "RuntimeError: out of order" in printed
    assert "paid leave" not in printed and "25 days" not in printed
