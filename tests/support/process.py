"""`guard serve` as a user starts it."""

import subprocess
import sys
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
from prometheus_client.parser import text_string_to_metric_families
from ruamel.yaml import YAML

from guard.core.settings import merged
from guard.demo.servers import free_ports
from tests.support.servers import eventually


@contextmanager
def serving(folder, **sections):
    port, admin_port = free_ports(2)
    folder.mkdir(exist_ok=True)
    config, admin = folder / "guard.yaml", f"http://127.0.0.1:{admin_port}"
    YAML().dump(merged({"server": {"port": port}, "admin": {"port": admin_port}}, sections), config)
    with (folder / "stderr").open("w") as log, httpx.Client(trust_env=False, timeout=60) as http:
        process = subprocess.Popen([sys.executable, "-m", "guard", "serve"], cwd=folder, stderr=log)

        def ready():
            assert process.poll() is None, (folder / "stderr").read_text()
            with suppress(httpx.TransportError):
                return http.get(f"{admin}/readyz").is_success

        def metric(name, **labels):
            families = text_string_to_metric_families(http.get(f"{admin}/metrics").text)
            samples = (sample for family in families for sample in family.samples)
            return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

        try:
            eventually(ready, 600)
            url = f"http://127.0.0.1:{port}"
            yield SimpleNamespace(
                url=url, admin=admin, process=process, config=config, http=http, metric=metric
            )
        finally:
            process.terminate()
            process.wait(60)
