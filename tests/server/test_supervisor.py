import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from benchmarks.rig import worker


@pytest.fixture
def start(tmp_path):
    started = []

    def start(workers):
        command = [sys.executable, Path(__file__).with_name("small_app.py"), str(workers)]
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        started.append(
            subprocess.Popen(
                command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True, process_group=0
            )
        )
        return started[-1]

    yield start
    for server in started:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def next_url(server):
    return next(line for line in server.stderr if "http://" in line).split()[-1]


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_two_workers_load_count_together_and_drain_on_ctrl_c(start, tmp_path):
    (tmp_path / "loading").touch()
    server = start(2)
    admin = next_url(server)
    assert httpx.get(f"{admin}/healthz").status_code == 200
    assert httpx.get(f"{admin}/readyz").status_code == 503
    (tmp_path / "loading").unlink()
    proxy = next_url(server)
    assert httpx.get(f"{admin}/readyz").status_code == 200
    assert 'guard_limit_hits_total{limit="loaded"} 2.0' in httpx.get(f"{admin}/metrics").text
    assert list(tmp_path.glob("guard-metrics-*"))

    with httpx.stream("GET", f"{proxy}/slow", timeout=60) as reply:
        assert not {"server", "date"} & set(reply.headers)
        os.killpg(server.pid, signal.SIGINT)
        until(lambda: httpx.get(f"{admin}/readyz").status_code == 503)
        (tmp_path / "finish").touch()
        assert reply.read() == b"begun\nfinished\n"
    assert server.wait(60) == 0
    assert server.stderr.read() == ""
    assert len(list(tmp_path.glob("flushed-*"))) == 2
    assert not list(tmp_path.glob("guard-metrics-*"))


def test_a_dead_worker_is_replaced_and_no_worker_outlives_the_parent(start, tmp_path):
    server = start(1)
    admin, proxy = next_url(server), next_url(server)
    first = int(httpx.get(f"{proxy}/pid").text)
    os.kill(first, signal.SIGKILL)
    until(lambda: 'guard_faults_total{kind="worker_restart"} 1.0' in httpx.get(f"{admin}/metrics").text)
    second = int(httpx.get(f"{proxy}/pid", timeout=60).text)
    assert second != first

    server.kill()
    # The pipe ends when the last process that holds it does.
    server.communicate(timeout=60)
    assert (tmp_path / f"flushed-{second}").exists()
    assert not list(tmp_path.glob("guard-metrics-*"))


def test_a_worker_that_hangs_is_not_ready_and_is_replaced(start, tmp_path):
    (tmp_path / "impatient").touch()
    server = start(1)
    admin, proxy = next_url(server), next_url(server)
    first = httpx.get(f"{proxy}/pid").text
    with ThreadPoolExecutor() as pool:
        hanging = pool.submit(httpx.get, f"{proxy}/hang", timeout=60)
        until(lambda: httpx.get(f"{admin}/readyz").status_code == 503)
        assert isinstance(hanging.exception(), httpx.RemoteProtocolError | httpx.ReadError)
    until(lambda: httpx.get(f"{admin}/readyz").status_code == 200)
    assert httpx.get(f"{proxy}/pid").text != first


def test_a_replacement_killed_while_it_loads_is_replaced_too(start, tmp_path):
    server = start(1)
    _, proxy = next_url(server), next_url(server)
    first = int(httpx.get(f"{proxy}/pid").text)
    (tmp_path / "loading").touch()
    os.kill(first, signal.SIGKILL)
    until(lambda: (new := worker(server.pid)) and new.pid != first)
    worker(server.pid).kill()
    (tmp_path / "loading").unlink()
    assert httpx.get(f"{proxy}/pid", timeout=60).status_code == 200


def test_sigterm_while_models_load_is_a_clean_stop(start, tmp_path):
    (tmp_path / "loading").touch()
    server = start(1)
    next_url(server)
    server.terminate()
    assert server.communicate(timeout=60)[1] == ""
    assert server.returncode == 0


def test_a_worker_that_cannot_start_ends_the_whole_with_its_message(start, tmp_path):
    (tmp_path / "broken").touch()
    server = start(1)
    assert server.communicate(timeout=60)[1].endswith("gate.model: no such model.\n")
    assert server.returncode == 1
