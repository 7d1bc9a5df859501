"""Frames and surfaces, as NumPy arrays. Lengths are metres, and y is up."""
from __future__ import annotations

from base64 import b64decode
from dataclasses import dataclass, field
from typing import Any, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .errors import BadInput
from .wire.messages import Message

Array = NDArray[Any]
_TYPES = {"FLOAT32": "<f4", "INT32": "<i4", "INT64": "<i8"}


def decode_array(pieces: Iterable[str], kind: str, width: int) -> Array:
    values = np.frombuffer(bytearray().join(map(b64decode, pieces)), kind)
    return values if width == 1 else values.reshape(-1, width)


def columns_of(chunks: Sequence[Message]) -> dict[str, Array]:
    return {
        column["name"]: decode_array(
            (chunk["columns"][i].get("values", "") for chunk in chunks),
            _TYPES[column["type"]],
            column["components"],
        )
        for i, column in enumerate(chunks[0].get("columns", []) if chunks else [])
        if column.get("type") in _TYPES
    }


class Particles:
    """Each attribute is an array with a row for each particle, as in particles["age"]."""

    def __init__(self, attributes: dict[str, Array]) -> None:
        self.attributes = attributes or {
            "position": np.zeros((0, 3), "<f4"),
            "velocity": np.zeros((0, 3), "<f4"),
            "id": np.zeros(0, "<i8"),
            "object": np.zeros(0, "<i4"),
        }

    def __len__(self) -> int:
        return len(self.positions)

    def __contains__(self, name: str) -> bool:
        return name in self.attributes

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(f"there is no {name}; there are {', '.join(self.attributes)}")
        return self.attributes[name]

    def select(self, rows: Array) -> Particles:
        return Particles({name: values[rows] for name, values in self.attributes.items()})

    @property
    def positions(self) -> Array:
        return self["position"]

    @property
    def velocities(self) -> Array:
        """The velocities, in metres per simulated second."""
        return self["velocity"]

    @property
    def ids(self) -> Array:
        return self["id"]


@dataclass
class Surface:
    vertices: Array
    # Vertex indices of shape (count, 3), wound anticlockwise when seen from outside.
    triangles: Array
    # Per-vertex arrays. A liquid has `velocity` and `normal`; cloth has its particles' `id`.
    attributes: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of_solid(cls, chunks: Sequence[Message]) -> Surface:
        def array(name: str, kind: str, width: int) -> Array:
            return decode_array((chunk.get(name, "") for chunk in chunks), kind, width)

        faces = array("faces", "<i4", 4)
        triangles = np.concatenate([faces[:, :3], faces[faces[:, 3] >= 0][:, [0, 2, 3]]])
        ids = {"id": array("ids", "<i8", 1)} if chunks[0].get("of_particles") else {}
        return cls(array("vertices", "<f4", 3), triangles, ids)


def index_of(name: str, objects: Sequence[str]) -> int:
    if name not in objects:
        raise BadInput(f'the scene has no object "{name}"; it has {", ".join(objects)}')
    return objects.index(name)


class Frame(Particles):
    """All of a frame's particles, in the order of their ids."""

    def __init__(self, header: Message, parts: Sequence[Message], objects: Sequence[str]) -> None:
        def all_of(kind: str) -> list[Message]:
            return [part[kind] for part in parts if kind in part]

        unsorted = Particles(columns_of(all_of("chunk")))
        super().__init__(unsorted.select(np.argsort(unsorted.ids, kind="stable")).attributes)
        self.number: int = header.get("frame", 0)
        # Simulated seconds since the first frame.
        self.time: float = header.get("time", 0.0)
        # The hash that --stats reports. Equal frames have equal hashes, wherever they were
        # computed.
        self.hash = f"{int(header.get('hash', 0)):016x}"
        # The objects' names. The attribute `object` is an index into this list.
        self.objects = list(objects)
        # The contacts since the previous frame, for the colliders and bodies that have `events`.
        self.contacts = Particles(columns_of(all_of("contacts")))
        pieces: dict[str, list[Message]] = {}
        for chunk in all_of("surface"):
            pieces.setdefault(objects[chunk.get("object", 0)], []).append(chunk)
        # The meshes of cloth, strands, shape-matched bodies, quads and ragdolls, by object name.
        self.surfaces = {name: Surface.of_solid(chunks) for name, chunks in pieces.items()}

    def __repr__(self) -> str:
        return f"<Frame {self.number} of {len(self)} particles>"

    def of(self, name: str) -> Particles:
        """Returns the particles of the named object."""
        return self.select(self["object"] == index_of(name, self.objects))
