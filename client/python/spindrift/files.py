"""Reads and writes files. A written file appears whole or not at all."""
from __future__ import annotations

import os
import secrets
import shutil
from pathlib import Path
from typing import Mapping, Union

from .errors import BadInput

PathLike = Union[str, "os.PathLike[str]"]


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


def write(path: Path, data: bytes) -> None:
    """A replaced file keeps its mode. A link stays, and its target is written."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(data)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_folder(folder: PathLike, files: Mapping[str, bytes]) -> None:
    """In their order, so the last one's being there shows that all are."""
    root = Path(folder)
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise BadInput(f"{root} is not empty; name a new folder")
    for name in files:
        if root.resolve() not in (root / name).resolve().parents:
            raise BadInput(f"{name} would be outside {root}")
    for name, data in files.items():
        write(root / name, data)
