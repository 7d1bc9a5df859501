"""Finds the files that a scene names, so that they can be sent with it.

The server reads the scene, with the command's own reader, so the frames are the command's. It opens
nothing but what it is sent, and names whatever it lacks.
"""
from __future__ import annotations

import codecs
import glob
import json
import os
import re
from pathlib import Path
from typing import Iterator
from urllib.parse import unquote

_NAMED = re.compile(
    r"""
    (?:^|[\s{,.]) ["']? files? ["']? \s* [:=] \s* (?:&\S+\s+)?
    (?: "(?P<double> (?:[^"\\]|\\.)*)" | '(?P<single> (?:[^']|'')*)'
      | (?P<plain> (?:[^\s,{}]|[ \t]+(?![\s#]))+) )""",
    re.VERBOSE,
)
_FRAME_MARK = re.compile(r"#+|%\d*d|\$F\d*")


def text_of(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if not is_wide and 0 in data[:2]:
        return data.decode("utf-16-le" if data[0] else "utf-16-be", "replace")
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace")


def names_in(text: str) -> Iterator[str]:
    """The values of `file` and `files` in YAML, JSON or an override."""
    for match in _NAMED.finditer(text):
        if match["double"] is not None:
            try:
                yield json.loads(f'"{match["double"]}"')
            except ValueError:
                yield match["double"]
        else:
            yield match["plain"].strip() if match["plain"] else match["single"].replace("''", "'")


def _buffers_of(gltf: Path) -> list[str]:
    try:
        return [
            unquote(buffer["uri"])
            for buffer in json.loads(gltf.read_bytes())["buffers"]
            if not buffer["uri"].startswith("data:")
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        return []


def on_disk(folder: Path, name: str) -> list[Path]:
    """The files that a name or a pattern stands for, with those that they need."""
    path = folder / name
    if os.path.isfile(path):
        others = _buffers_of(path) if path.suffix.lower() == ".gltf" else []
        return [path] + [path.parent / other for other in others if (path.parent / other).is_file()]
    pieces = _FRAME_MARK.split(str(path))
    numbered = re.compile(r"-?\d+".join(map(re.escape, pieces)))
    return [
        Path(found)
        for found in sorted(glob.glob("*".join(map(glob.escape, pieces))))
        if numbered.fullmatch(found) and os.path.isfile(found)
    ]
