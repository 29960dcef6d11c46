"""Settings from the YAML file, then the environment, then the command line; the later wins."""

import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from guard.core.errors import InputError
from guard.core.settings import Settings, merged
from guard.files.access import accessing

DEFAULT_FILE = Path("guard.yaml")


class _Environment(BaseSettings, Settings):  # type: ignore[misc]
    """Gives pydantic-settings the fields to look for."""


def settings_file(given: Path | str | None) -> Path | None:
    return Path(given) if given else DEFAULT_FILE if DEFAULT_FILE.exists() else None


def load_settings(file: Path | str | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    path = settings_file(file)
    written, environment = _read_yaml(path) if path else {}, _read_environment()
    try:
        return Settings.model_validate(merged(merged(written, environment), overrides or {}))
    except ValidationError as error:
        lines = (
            f"{_origin(problem, path, written, environment)}: {_explain(problem)}"
            for problem in error.errors()
        )
        raise InputError("\n".join(lines)) from None


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        with accessing(path):
            document = YAML(typ="safe", pure=True).load(path)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {getattr(error, 'problem', error)}") from None
    if document is None:
        return {}
    if not isinstance(document, dict):
        raise InputError(f'{path}: expected lines such as "mode: shadow".')
    # A section whose every key is commented out reads as null.
    return {
        key: value for key, value in document.items() if value is not None or key not in Settings.model_fields
    }


def _read_environment() -> dict[str, Any]:
    names = {"GUARD_" + key.upper().replace(".", "__"): key for key in setting_names()}
    for name in os.environ:
        section = name.upper().removeprefix("GUARD_").split("__")[0].lower()
        # Kubernetes sets these for a service named guard; they are not typos.
        if name.startswith(("GUARD_SERVICE_", "GUARD_PORT")):
            continue
        if name.upper().startswith("GUARD_") and section not in Settings.model_fields:
            near = get_close_matches(name.upper(), names, 1, cutoff=0.88)
            if near or "__" in name:
                raise InputError(f"{name}: unknown setting." + (f" Did you mean {near[0]}?" if near else ""))
    try:
        return EnvSettingsSource(
            _Environment, env_prefix="GUARD_", env_nested_delimiter="__", env_parse_none_str="null"
        )()
    except SettingsError as error:
        raise InputError(f'environment: {error}. Write a list as JSON: ["/chat"].') from None


def setting_names(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from setting_names(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name


def _origin(problem: ErrorDetails, path: Path | None, written: Any, environment: Any) -> str:
    def holds(values: Any) -> bool:
        for key in problem["loc"][:2]:
            if not isinstance(values, dict) or key not in values:
                return False
            values = values[key]
        return bool(problem["loc"])

    if holds(environment):
        return "GUARD_" + "__".join(map(str, problem["loc"])).upper()
    return str(path) if holds(written) else "settings"


def _explain(problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        names = [*setting_names(), *Settings.model_fields]
        misplaced = [name for name in names if name.endswith(f".{problem['loc'][-1]}")]
        near = get_close_matches(key.lower(), misplaced, 1, cutoff=0) or get_close_matches(
            key.lower(), names, 1
        )
        return f'unknown setting "{key}".' + (f' Did you mean "{near[0]}"?' if near else "")
    cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["type"] == "model_type":
        cause = "should be a section of settings"
    # A URL may carry a password, so only the harmless kinds of value are repeated.
    given = f", not {problem['input']!r}" if problem["type"].endswith(("literal_error", "_parsing")) else ""
    return f'"{key}" {cause}{given}.' if key else f"{cause}."
