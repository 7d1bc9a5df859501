"""Scenes: built here, or loaded from a file. docs/scene-reference.md has the keys."""
from __future__ import annotations

import copy
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, Union

from . import scene_files
from .errors import BadInput
from .files import PathLike, read, write_folder
from .mesh import Mesh
from .wire.messages import encode


@dataclass
class Bundle:
    """What a server needs to read a scene."""

    name: str
    # By their paths. The scene's own comes last.
    files: dict[str, bytes]
    overrides: list[str] = field(default_factory=list)
    # The files on this machine that it was read from.
    inputs: list[Path] = field(default_factory=list)
    # False for a loaded file. The server then says which other files it needs from this machine.
    is_complete: bool = True


class SceneFile:
    """A YAML or JSON file. It is read each time that it is run."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self._overrides: list[str] = []
        read(self.path)

    def set(self, path: str, value: Any) -> SceneFile:
        """As `--set` does, as in set("objects.water.fluid.viscosity", 5)."""
        self._overrides.append(f"{path}={encode(value)}")
        return self

    def add(self, *_: Any, **__: Any) -> NoReturn:
        raise BadInput(
            f"{self.path} is a loaded file, and can only have values set;"
            " add to the file itself, or build the scene as a spindrift.Scene"
        )

    def save(self, *_: Any, **__: Any) -> NoReturn:
        raise BadInput(
            f"{self.path} is a loaded file, and cannot be saved;"
            " for a copy with the values that are set, create a session and call its export"
        )

    def bundle(self) -> Bundle:
        name = self.path.as_posix()
        files = {name: read(self.path)}
        return Bundle(name, files, list(self._overrides), [self.path], is_complete=False)


class Scene:
    """Takes a scene file's keys, as in Scene(spacing=0.02, frames=48).

    Values may be NumPy arrays, paths and `Mesh`es. Files are found from the current folder.
    """

    def __init__(self, **keys: Any) -> None:
        self.keys = keys

    def add(self, where: str, name: str | None = None, /, **keys: Any) -> Scene:
        """Adds to one of the lists, as in add("objects", "water", fluid={}, shape=...)."""
        named = {} if name is None else {"name": name}
        self.keys[where] = [*self.keys.get(where, []), {**named, **keys}]
        return self

    def set(self, path: str, value: Any) -> Scene:
        """As `--set` does, as in set("objects.water.fluid.viscosity", 5)."""
        self.keys = _with(self.keys, path, value)
        return self

    def bundle(self) -> Bundle:
        packer = _Packer()
        text = encode({"version": 1, **packer.pack(self.keys)}, indent=1) + "\n"
        files = {**packer.files, "scene.json": text.encode()}
        return Bundle("scene.json", files, inputs=packer.inputs)

    def save(self, folder: PathLike) -> Path:
        """Writes it and all its files to a new folder, and returns what `spindrift run` takes."""
        bundle = self.bundle()
        write_folder(folder, bundle.files)
        return Path(folder) / bundle.name


AnyScene = Union[Scene, SceneFile]


def load(path: PathLike) -> SceneFile:
    return SceneFile(path)


def _with(node: Any, path: str, value: Any) -> Any:
    """A copy along the path, since the caller may use the same dictionary in several places."""
    if not path:
        return value
    key: Any = path.partition(".")[0]
    length = len(key)
    if isinstance(node, (list, tuple)):
        # Names may contain dots, so the longest that fits is the one meant.
        names = [item.get("name", "") if isinstance(item, dict) else "" for item in node]
        fits = [name for name in names if name and f"{path}.".startswith(f"{name}.")]
        if not fits and not (key.isdigit() and int(key) < len(node)):
            raise BadInput(f'the list has no "{key}"; it has {", ".join(filter(None, names))}')
        length = max(map(len, fits), default=length)
        key, node = names.index(path[:length]) if fits else int(key), list(node)
    elif isinstance(node, dict):
        node = copy.copy(node)
        node.setdefault(key, {})
    else:
        raise BadInput(f'a single value has no "{key}"')
    node[key] = _with(node[key], path[length:].removeprefix("."), value)
    return node


class _Packer:
    """Gives each mesh and each named file a place beside the scene."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.inputs: list[Path] = []
        self._count = 0

    def pack(self, node: Any) -> Any:
        if isinstance(node, Mesh):
            self._count += 1
            keys, files = node.as_files(f"meshes/{self._count}")
            self.files.update(files)
            return keys
        if isinstance(node, dict):
            return {
                key: self._copy(value) if key in ("file", "files") else self.pack(value)
                for key, value in node.items()
            }
        return [self.pack(item) for item in node] if isinstance(node, (list, tuple)) else node

    def _copy(self, name: PathLike) -> str:
        paths = scene_files.on_disk(Path(), os.fspath(name))
        if not paths:
            raise BadInput(f"there is no file {name}")
        self._count += 1
        # Frame numbers may be in the folders, and a glTF's buffers in other ones.
        full = [Path(os.path.abspath(path)) for path in (name, *paths)]
        root = os.path.commonpath([path.parent for path in full])
        places = [f"files/{self._count}/{path.relative_to(root).as_posix()}" for path in full]
        self.files.update(zip(places[1:], map(read, paths)))
        self.inputs += paths
        return places[0]
