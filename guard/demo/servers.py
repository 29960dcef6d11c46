"""Runs the real proxy, and the local LLM where it is wanted, each in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

from guard.core.errors import ModelError
from guard.core.settings import Settings, merged
from guard.files.settings import load_settings

# The local model is too small to copy a sentence out, so the guard finds it, and holds the answer to it.
CANNOT_QUOTE = {"citation": {"source": "guard"}, "faithfulness": {"mode": "enforce"}}
CAN_QUOTE = {"citation": {"source": "model"}, "faithfulness": {"mode": "enforce"}}
# No key is written to the settings file.
_WITH_KEYS = ("GUARD_JUDGE", "GUARD_GATE")


class Process:
    def __init__(self, name: str, arguments: Sequence[str], log: Path) -> None:
        self._name, self._log = name, log
        # The settings file already holds these, less any that point at a real deployment's log or ports.
        environment = {
            key: value
            for key, value in os.environ.items()
            if not key.upper().startswith("GUARD_") or key.upper().startswith(_WITH_KEYS)
        }
        with log.open("wb") as stream:
            self._process = subprocess.Popen(
                [sys.executable, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                env=environment,
            )

    def wait_for(self, url: str) -> None:
        """There is no deadline, because a first start downloads models."""
        while self._process.poll() is None:
            try:
                if httpx.get(url, trust_env=False).is_success:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.2)
        last = "\n".join(self._log.read_text(errors="replace").strip().splitlines()[-8:])
        raise ModelError(f"{self._name} stopped before it was ready:\n{last}")

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


@dataclass(frozen=True, slots=True)
class Servers:
    llm_url: str
    guard_url: str
    admin_url: str
    settings: Settings
    starting: tuple[tuple[Process, str], ...]

    def wait(self) -> None:
        for process, url in self.starting:
            process.wait_for(url)

    def counts(self) -> dict[tuple[str, str], int]:
        """Requests by decision and reason, as Prometheus would read them."""
        page = httpx.get(f"{self.admin_url}/metrics", trust_env=False, timeout=30).raise_for_status().text
        return {
            (sample.labels["decision"], sample.labels.get("reason", "")): int(sample.value)
            for family in text_string_to_metric_families(page)
            for sample in family.samples
            if sample.name == "guard_requests_total" and sample.value
        }


@contextmanager
def started(
    checks: Mapping[str, Any], model: str, upstream: str | None = None, cache: Path | None = None
) -> Iterator[Servers]:
    """Returns while the models load, so that the caller can work. `GUARD_*` variables override `checks`."""
    with ExitStack() as stack:
        # By default SIGTERM skips the clean-up, which would leave the servers running.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: sys.exit(143)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="guard-demo-")))
        llm_port, guard_port, admin_port = free_ports(3)
        llm_url, admin_url = upstream or f"http://127.0.0.1:{llm_port}/v1", f"http://127.0.0.1:{admin_port}"
        own = {
            "mode": "enforce",
            "server": {"host": "127.0.0.1", "port": guard_port, "workers": 1},
            "admin": {"host": "127.0.0.1", "port": admin_port, "token": None},
            "store": {"url": f"sqlite:///{folder / 'guard.db'}"},
            "upstream": {"url": llm_url, "kind": "model"},
        }
        config = folder / "guard.yaml"
        YAML().dump(merged(checks, own), config)
        settings = load_settings(config, own)
        secret = {"judge": {"api_key"}, "gate": {"api_key"}, "admin": {"feedback_token"}}
        YAML().dump(settings.model_dump(mode="json", exclude=secret), config)

        proxy = Process("The guard", ["-m", "guard", "serve", "--config", str(config)], folder / "guard.log")
        stack.callback(proxy.stop)
        starting = [(proxy, f"{admin_url}/readyz")]
        if upstream is None:
            arguments = ["-m", "guard.demo.llm", f"--port={llm_port}", f"--model={model}"]
            llm = Process(
                "The local LLM", arguments + ([f"--cache={cache}"] if cache else []), folder / "llm.log"
            )
            stack.callback(llm.stop)
            starting.insert(0, (llm, f"{llm_url}/models"))
        # The proxy appends the path to the upstream URL, and drops only a doubled /v1.
        guard_url = f"http://127.0.0.1:{guard_port}" + ("/v1" if llm_url.rstrip("/").endswith("/v1") else "")
        yield Servers(llm_url, guard_url, admin_url, settings, tuple(starting))


def free_ports(count: int) -> list[int]:
    # Held together, so that no two are the same.
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]
