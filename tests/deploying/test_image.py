"""What the image rests on: it has no PyTorch, and no way to fetch a model."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from guard.scoring.hub import EMBEDDER

EXCLUDES = (Path(__file__).parents[2] / "config" / "image-excludes.txt").read_text().splitlines()
ABSENT = [line.replace("-", "_") for line in EXCLUDES if not line.startswith("#")]
PREPARE = "from guard.cli.main import main; sys.argv = ['guard', 'prepare']; main()"


@pytest.fixture
def in_image(tmp_path):
    def run(code, **variables):
        hide = f"import sys; sys.modules.update(dict.fromkeys({ABSENT}))\n"
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1"} | variables
        command = [sys.executable, "-c", hide + code]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_a_model_that_the_image_lacks_is_named_with_the_way_out(in_image):
    done = in_image(PREPARE, GUARD_GATE__MODEL="acme/reranker", GUARD_GATE__MIN_SCORE="0")
    assert done.returncode == 2
    assert '--build-arg MODELS="acme/reranker"' in done.stderr and "Traceback" not in done.stderr


def test_prepare_fails_without_a_model_that_a_serving_guard_would_do_without(in_image):
    remote = {"GUARD_GATE__URL": "http://reranker.invalid", "GUARD_GATE__MIN_SCORE": "0.1"}
    done = in_image(PREPARE, **remote, GUARD_GATE__BELOW="verify", GUARD_FAITHFULNESS__MODE="off")
    assert done.returncode == 2
    assert EMBEDDER in done.stderr and "ready" not in done.stdout


def test_doctor_warns_of_a_model_that_a_serving_guard_would_do_without(in_image):
    settings = {"GATE__ENABLED": "false", "GATE__BELOW": "verify", "FAITHFULNESS__MODE": "off"}
    done = in_image(PREPARE.replace("prepare", "doctor"), **{f"GUARD_{k}": v for k, v in settings.items()})
    assert done.stdout.splitlines()[-1].startswith("warn  models") and EMBEDDER in done.stdout


def test_with_a_rerank_server_and_a_judge_no_local_model_is_fetched_or_loaded(in_image, tmp_path):
    done = in_image(
        "import guard.server.supervisor\n"
        "from guard.runtime.scorers import load_models, prepare\n"
        "from guard.files.settings import load_settings\n"
        "prepare(load_settings()); load_models(load_settings())",
        GUARD_GATE__URL="http://reranker.invalid",
        GUARD_GATE__MIN_SCORE="0.1",
        GUARD_FAITHFULNESS__CHECKER="judge",
        GUARD_JUDGE__MODEL="judge",
    )
    assert done.returncode == 0, done.stderr
    # No export, and no device id from ONNX Runtime's telemetry either.
    assert not (tmp_path / "models").exists()
