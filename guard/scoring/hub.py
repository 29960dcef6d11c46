"""Finds a model by name or folder, and keeps its export in the cache."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import structlog
from filelock import FileLock

from guard.core.errors import ModelError

EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The shipped checker is this model with this adapter, which training/checker.py writes.
CHECKER = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
ADAPTER = Path(__file__).parents[1] / "resources" / "checker.safetensors"
# A threshold belongs to exact weights, so the defaults never follow a moving branch.
PINNED = {
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    CHECKER: "262ae02f29173eec1c250f90804dc7edc677dcff",
    EMBEDDER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "deepset/roberta-base-squad2": "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
}
# Part of the cache's path. Raise it when export.py starts to write something else.
EXPORT_VERSION = 1
_SUMS = "sums.json"


class Kind(StrEnum):
    """What a model is exported as."""

    CROSS_ENCODER = "cross-encoder"
    EMBEDDER = "embedder"
    CHECKER = "checker"


@dataclass(frozen=True, slots=True)
class Export:
    folder: Path
    name: str


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "guard"


def require_torch(purpose: str, way_out: str) -> None:
    """The Docker image leaves PyTorch out."""
    if find_spec("torch") is None:
        raise ModelError(f"{purpose} needs PyTorch, which is not installed. {way_out}")


def download(model: str) -> Path:
    """The folder that holds `model`, which is a folder already, a hub name, or `name@revision`."""
    if Path(model).expanduser().is_dir():
        return Path(model).expanduser()
    from huggingface_hub import list_repo_files, snapshot_download

    name, _, revision = model.partition("@")
    wanted = revision or PINNED.get(name)
    try:
        # Repositories often hold the same weights in five formats.
        safe = name in PINNED or any(
            f.endswith(".safetensors") for f in list_repo_files(name, revision=wanted)
        )
        patterns = [
            "*.json",
            "*.txt",
            "*.model",
            "*.jinja",
            "*.safetensors" if safe else "pytorch_model*.bin",
        ]
        skipped = ["onnx/*", "openvino/*", "runs/*"]
        return Path(
            snapshot_download(name, revision=wanted, allow_patterns=patterns, ignore_patterns=skipped)
        )
    except Exception as error:  # The hub client raises its own errors, its HTTP library's and the OS's.
        raise ModelError(
            f'Cannot download the model "{model}" ({type(error).__name__}). Check the name and the network, '
            f"or run `hf download {name} --local-dir FOLDER` elsewhere and give that folder as the model."
        ) from error


def exported(model: str, kind: Kind = Kind.CROSS_ENCODER) -> Export:
    """The model's ONNX export, made if it is absent or damaged. Processes that start together make one."""
    folder = _export_folder(model, kind)
    try:
        if not _is_whole(folder):
            state = "damaged" if folder.exists() else "not"
            require_torch(
                f'The model "{model}" is {state} in {folder.parent}, and exporting it',
                f'Build the image with --build-arg MODELS="{model}", or run `guard prepare {model}` in a '
                "full installation and copy its export there.",
            )
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not _is_whole(folder):
                    _export(model, kind, folder)
        return Export(folder, (folder / "name").read_text())
    except OSError as error:
        raise ModelError(
            f'Cannot keep the model "{model}" in {folder.parent}: {error.strerror}. '
            "Set XDG_CACHE_HOME to a folder that can be written."
        ) from error


@contextmanager
def opening(export: Export) -> Iterator[None]:
    """For damage that `exported` cannot see: the exports of earlier releases have no checksums."""
    try:
        yield
    except Exception as error:  # Each library has errors of its own, and the tokenizer's is a bare one.
        raise ModelError(
            f"Cannot open the model in {export.folder} ({type(error).__name__}). "
            "Delete that folder, and it is made again."
        ) from error


def _is_whole(folder: Path) -> bool:
    try:
        if not (folder / "name").read_text():
            return False
        sums = folder / _SUMS
        return not sums.exists() or all(
            _checksum(folder / name) == checksum for name, checksum in json.loads(sums.read_text()).items()
        )
    except (FileNotFoundError, ValueError):
        return False


def _checksum(file: Path) -> int:
    stat = file.stat()
    return _checksum_of(file, (stat.st_ino, stat.st_size, stat.st_ctime_ns))


@cache
def _checksum_of(file: Path, version: object) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while part := stream.read(2**20):
            checksum = zlib.crc32(part, checksum)
    return checksum


def is_exported(model: str) -> bool:
    return _export_folder(model, Kind.CROSS_ENCODER).exists()


def _export_folder(model: str, kind: Kind) -> Path:
    key = re.sub(r"[^\w.-]+", "--", f"{model}@{_fingerprint(model)}{_variant(kind)}")[-180:]
    return cache_folder() / f"onnx-{EXPORT_VERSION}" / key


def revision_name(model: str, source: Path) -> str:
    if Path(model).expanduser().is_dir():
        return f"{source.resolve().name}@{_fingerprint(model)}"
    return f"{model.partition('@')[0]}@{source.name[:8]}"


@cache
def _variant(kind: Kind) -> str:
    if kind is Kind.CHECKER:
        return f"+guard-{hashlib.sha256(ADAPTER.read_bytes()).hexdigest()[:8]}"
    return "" if kind is Kind.CROSS_ENCODER else f"+{kind}"


def _fingerprint(model: str) -> str:
    """Changes when the weights do, without reading gigabytes at each start."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return PINNED.get(model, "")[:8]
    digest = hashlib.sha256()
    for file in sorted(file for file in folder.iterdir() if file.is_file()):
        with file.open("rb") as stream:
            size = file.stat().st_size
            for sixteenth in range(16):
                stream.seek(size * sixteenth // 16)
                digest.update(stream.read(2**16))
    return digest.hexdigest()[:8]


def _export(model: str, kind: Kind, folder: Path) -> None:
    source = download(model)
    # Unconfigured, structlog writes to standard output, which belongs to the results.
    log = structlog.wrap_logger(structlog.PrintLogger(sys.stderr))
    log.info("exporting a model for the CPU, once", model=model)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        staged = Path(scratch) / "export"
        staged.mkdir()
        command = [sys.executable, "-m", "guard.scoring.export", kind, str(source), str(staged)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().splitlines()[-1:] or [f"exit status {done.returncode}"]
            raise ModelError(f'Cannot export the model "{model}": {cause[0]}')
        (staged / "name").write_text(f"{revision_name(model, source)}{_variant(kind)} onnx-int8")
        (staged / _SUMS).write_text(json.dumps({file.name: _checksum(file) for file in staged.iterdir()}))
        if folder.exists():
            shutil.rmtree(folder)
        staged.rename(folder)
