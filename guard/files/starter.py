"""The files that `guard init` writes."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML

from guard.core.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# The wheel holds a copy of the checkout's folder.
_CONFIG = next(
    folder for folder in (_PACKAGE / "resources/config", _PACKAGE.parent / "config") if folder.is_dir()
)


def starter_files(upstream: str | None) -> Iterator[tuple[Path, str]]:
    """Each file's path in the user's folder, and its text."""
    text = (_CONFIG / "guard.yaml").read_text(encoding="utf-8")
    yield Path("guard.yaml"), _recommended(text, upstream)
    for file in sorted(file for name in ("prometheus", "grafana") for file in (_CONFIG / name).rglob("*.*")):
        yield file.relative_to(_CONFIG), file.read_text(encoding="utf-8")


def write_new(path: Path, text: str, *, replace: bool) -> bool:
    """False if the file was there already, and so was left alone."""
    if path.exists() and not replace:
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}. Run `guard init` in a folder that you can write to."
        ) from None
    return True


def _recommended(text: str, url: str | None) -> str:
    """The shipped file keeps to the defaults, which spend nothing, since Compose runs it unread."""
    yaml, out = YAML(), io.StringIO()
    yaml.preserve_quotes = True
    document = yaml.load(text)
    document["gate"]["below"] = "verify"
    document["faithfulness"]["checker"] = "upstream"
    document["store"]["mask"] = True
    document["upstream"]["url"] = url
    yaml.dump(document, out)
    # The writer leaves a null blank, which reads like the start of a section.
    return re.sub(r"(?m)^( +\w+:)$", r"\1 null", out.getvalue())
