"""From a session's frames to what a host shows."""
from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..frame import Array, Frame, Particles, Surface
from ..session import Session
from .shot import Shot


@dataclass
class Geometry:
    """One object at one frame, in the host's world and units. Velocities are for a second.

    Its `kind` is "points", "mesh", or "body": a mesh with the tagged object's own vertices.
    """

    kind: str
    positions: Array
    velocities: Array
    # Anticlockwise from outside. Points have none.
    triangles: Array
    # Of points.
    ids: Array
    radius: float


def _turned(quaternion: Array, points: Array) -> Array:
    axis, real = quaternion[:3].astype(float), float(quaternion[3])
    return np.asarray(points + 2 * np.cross(axis, np.cross(axis, points) + real * points))


class Results:
    """Takes the frames in order, from the first."""

    def __init__(self, shot: Shot, session: Session, liquids_as_points: bool) -> None:
        self._shot, self._session = shot, session
        self._elements = {element.name: element for element in shot.elements}
        self._objects = {each["name"]: each for each in session.scene["objects"]}
        self._liquids_as_points = liquids_as_points
        # Each rigid body's vertices, about its centre of mass.
        self._rests: dict[str, Array] = {}
        self._before: dict[str, Surface] = {}

    def of(self, frame: Frame) -> dict[str, Geometry]:
        results = {name: self._one(frame, name) for name in frame.objects}
        self._before = frame.surfaces
        return results

    def _one(self, frame: Frame, name: str) -> Geometry:
        own, keys = frame.of(name), self._objects[name]
        if name in frame.surfaces:
            return self._solid(name, frame.surfaces[name], own)
        if "rigid" in keys and len(own) == 1:
            return self._rigid(name, own)
        if "fluid" in keys and not self._liquids_as_points:
            mesh = self._session.surface(frame.number, name, smoothing=self._shot.smoothing)
            velocities = mesh.attributes.get("velocity", mesh.vertices * 0)
            return self._geometry("mesh", mesh.vertices, velocities, mesh.triangles)
        points = self._geometry("points", own.positions, own.velocities, np.zeros((0, 3), int))
        points.ids = own.ids
        return points

    def _solid(self, name: str, mesh: Surface, own: Particles) -> Geometry:
        before = self._before.get(name)
        if "id" in mesh.attributes:
            velocities = own.velocities[np.searchsorted(own.ids, mesh.attributes["id"])]
        elif before and before.vertices.shape == mesh.vertices.shape:
            velocities = (mesh.vertices - before.vertices) * self._shot.fps
        else:
            velocities = mesh.vertices * 0 + own.velocities.sum(axis=0) / max(len(own), 1)
        return self._geometry("mesh", mesh.vertices, velocities, mesh.triangles)

    def _rigid(self, name: str, own: Particles) -> Geometry:
        element, turn = self._elements[name], own["orientation"][0]
        if name not in self._rests:
            arms = self._shot.space.to_scene(element.world()) - own.positions[0]
            self._rests[name] = _turned(turn * [-1, -1, -1, 1], arms)
        arms = _turned(turn, self._rests[name])
        velocities = own.velocities[0] + np.cross(np.radians(own["spin"][0]), arms)
        return self._geometry("body", own.positions[0] + arms, velocities, element.triangles)

    def _geometry(
        self, kind: str, positions: Array, velocities: Array, triangles: Array
    ) -> Geometry:
        space = self._shot.space
        return Geometry(
            kind,
            space.to_host(positions),
            space.to_host(velocities),
            triangles.astype(np.int32),
            np.zeros(0, np.int64),
            self._shot.spacing / 2 / space.metres,
        )
