import os
import re
import subprocess
import sys

import pytest

from guard.cli.demo import demo
from guard.core.errors import InputError


def test_the_real_bot_answers_from_its_handbook_and_abstains_off_it(tmp_path):
    production = tmp_path / "production.db"
    done = subprocess.run(
        [sys.executable, "-m", "guard", "demo", "--chat", "--question", "Who won the 2018 World Cup?"],
        input="How many days of paid holiday do full-time staff get?\n",
        env=os.environ | {"COLUMNS": "240", "GUARD_STORE__URL": f"sqlite:///{production}"},
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("I don't know based on the provided documents.") == 1
    assert done.stdout.count("28") >= 2
    counts = done.stdout.partition("/metrics")[2]
    assert re.search(r"abstain +low_relevance +1\b", counts)
    assert re.search(r"answer\D+1\b", counts)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"upstream": "http://127.0.0.1/v1"}, "needs --model"),
        ({"upstream": "ollama", "model": "any"}, "needs a full URL"),
        ({"question": [" "]}, "is empty"),
    ],
)
def test_a_mistaken_option_is_explained_before_anything_starts(options, message):
    with pytest.raises(InputError, match=message):
        demo(**options)
