import pytest

from guard.cli.serve import serve
from guard.core.errors import InputError
from guard.server import supervisor


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_without_an_upstream_the_error_says_how_to_give_one():
    with pytest.raises(InputError, match="--upstream"):
        serve()


def test_options_win_over_the_file_and_outlast_a_reload(tmp_path, monkeypatch):
    (tmp_path / "guard.yaml").write_text("server: {port: 9000, workers: 3}")
    seen = []
    monkeypatch.setattr(supervisor, "serve", lambda settings, source: seen.extend([settings, source.load()]))
    serve(upstream="http://127.0.0.1:9001/v1", port=0)
    assert [(settings.server.port, settings.server.workers) for settings in seen] == [(0, 3), (0, 3)]
