import subprocess
import sys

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
