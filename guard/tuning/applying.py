"""Writes a proposal into the settings file."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from guard.checks.gate.relevance import APP_SCORER
from guard.core.errors import InputError
from guard.core.findings import Check
from guard.core.settings import DEFAULT_PROFILE, Settings
from guard.files.settings import load_settings
from guard.runtime.gate import gate_scorer_name
from guard.runtime.scorers import checker_name, is_checker
from guard.tuning.proposal import Proposal, below

Changes = dict[str, dict[str, Any]]


def changes_for(proposal: Proposal, settings: Settings, *, force: bool) -> Changes:
    sample, proposed = proposal.sample, proposal.proposed
    if proposed is None:
        raise InputError("--write: these labels suggest no threshold, so nothing was written.")
    if not force and (doubt := _doubt(proposal, settings)):
        raise InputError(f"--write: nothing was written, as {doubt}, or give --force.")
    # Left unset, `below` would turn to the hard gate as soon as `min_score` is written.
    gate = {"min_score": proposed.min_score, "below": below(proposed), "scorer": sample.scorer}
    changes: Changes = {"gate": gate}
    if Check.GATE not in proposal.now.enforced:
        changes["gate"]["enabled"] = True
    if proposal.goal.kind != "gate":
        changes["faithfulness"] = {"mode": "enforce", "max_risk": proposed.max_risk, "scorer": sample.checker}
    return changes


def _doubt(proposal: Proposal, settings: Settings) -> str | None:
    sample = proposal.sample
    if not proposal.choice.certified:
        return f"the value is not certified. Label {proposal.choice.labels_needed:,} more"
    if sample.scorer != APP_SCORER and sample.scorer != (name := gate_scorer_name(settings)):
        return f'the scores are from "{sample.scorer}" and your settings use "{name}". Give --rescore'
    if proposal.goal.kind == "gate":
        return None
    enforcing = settings.changed({"faithfulness": {"mode": "enforce"}})
    if is_checker(sample.checker or "", enforcing):
        return None
    if enforcing.borrows:
        return (
            f'the risks are from "{sample.checker}" and your settings ask the upstream. Tune on the log, or '
            f"set faithfulness.checker: {settings.stand_in}"
        )
    name = checker_name(enforcing)
    return f'the risks are from "{sample.checker}" and your settings use "{name}". Give --rescore'


def write_settings(file: Path, profile: str, changes: Changes, bots: Mapping[str, Settings]) -> None:
    """A running guard sees the old file or the new, never a part. `bots` are as they were before."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    target = file.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        text = target.read_text(encoding="utf-8") if target.exists() else ""
        document = yaml.load(text)
        # A file of nothing but comments has no node to keep them on.
        preamble = text.rstrip("\n") + "\n" if document is None and text.strip() else ""
        document = bot = document or CommentedMap()
        if profile != DEFAULT_PROFILE:
            bot = _section(_section(document, "profiles"), profile)
        for name, values in changes.items():
            _section(bot, name).update(values)
        for name, other in bots.items() if profile == DEFAULT_PROFILE and "gate" in changes else ():
            # A profile would inherit `below`, and lose the kind of gate that its own settings gave it.
            if other.gate.below is None and below(other.policy) != changes["gate"]["below"]:
                _section(_section(_section(document, "profiles"), name), "gate")["below"] = below(
                    other.policy
                )
        with draft.open("w", encoding="utf-8") as stream:
            # First, as the file may hold keys.
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(preamble)
            yaml.dump(document, stream)
            stream.flush()
            os.fsync(stream.fileno())
        _refuse_if_masked(load_settings(draft).bots()[profile], profile, changes)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Nothing was written.") from None
    finally:
        draft.unlink(missing_ok=True)


def _section(parent: CommentedMap, name: str) -> CommentedMap:
    if parent.get(name) is None:
        parent[name] = CommentedMap()
    section: CommentedMap = parent[name]
    return section


def _refuse_if_masked(loaded: Settings, profile: str, changes: Mapping[str, Mapping[str, Any]]) -> None:
    within = [] if profile == DEFAULT_PROFILE else ["profiles", profile]
    for section, values in changes.items():
        for key, value in values.items():
            if getattr(getattr(loaded, section), key) != value:
                variable = "GUARD_" + "__".join([*within, section, key]).upper()
                raise InputError(
                    f"--write: nothing was written, as {variable} overrides the file. "
                    f"Unset it, or set it to {value}."
                )
