import re
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from guard.files.settings import load_settings

FOLDER = Path(__file__).parents[2] / "config" / "kubernetes"
YAML_READER = YAML(typ="safe", pure=True)
OBJECTS = {
    (each["kind"], each["metadata"]["name"]): each
    for name in YAML_READER.load(FOLDER / "kustomization.yaml")["resources"]
    for each in YAML_READER.load_all(FOLDER / name)
}
POD = OBJECTS["Deployment", "guard"]["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]
WRITTEN = OBJECTS["ConfigMap", "guard"]["data"]["guard.yaml"]


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """The settings that a pod gets from a text and its Secret."""
    for variable in CONTAINER["env"]:
        monkeypatch.setenv(variable["name"], variable["valueFrom"]["secretKeyRef"]["key"])
    monkeypatch.setenv("GUARD_STORE__URL", "postgresql://guard@db/guard")

    def load(text):
        (tmp_path / "guard.yaml").write_text(text)
        return load_settings(tmp_path / "guard.yaml")

    return load


def test_the_config_map_and_the_secret_give_settings_that_load(loaded):
    settings = loaded(WRITTEN)
    assert settings.has_upstream
    assert settings.admin.token.get_secret_value() == "admin-token"
    ports = {port["name"]: port["containerPort"] for port in CONTAINER["ports"]}
    assert ports == {"proxy": settings.server.port, "admin": settings.admin.port}


def test_the_commented_options_load_too(loaded):
    settings = loaded(re.sub(r"(?m)^# (?= *\w+:)", "", WRITTEN))
    assert settings.gate.url and settings.faithfulness.checker == "judge"


def test_the_settings_are_mounted_so_that_a_change_arrives():
    [mount] = [each for each in CONTAINER["volumeMounts"] if each["name"] == "settings"]
    assert "subPath" not in mount
    assert CONTAINER["args"][-1] == f"{mount['mountPath']}/guard.yaml"


def test_users_cannot_reach_the_admin_port_through_their_service():
    assert [port["targetPort"] for port in OBJECTS["Service", "guard"]["spec"]["ports"]] == ["proxy"]


def test_a_stopping_pod_has_a_minute_to_drain():
    pause = int(CONTAINER["lifecycle"]["preStop"]["exec"]["command"][-1])
    assert POD["terminationGracePeriodSeconds"] - pause >= 60


@pytest.mark.skipif(not shutil.which("kubectl"), reason="needs kubectl")
def test_kubectl_builds_every_object():
    built = subprocess.run(["kubectl", "kustomize", FOLDER], capture_output=True, text=True, check=True)
    assert {(e["kind"], e["metadata"]["name"]) for e in YAML_READER.load_all(built.stdout)} == set(OBJECTS)
