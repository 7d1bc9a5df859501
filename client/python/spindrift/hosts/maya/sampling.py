"""Reads a solver's particle shape, with its emitters, fields and colliders, into a Shot."""
from __future__ import annotations

import json
import math
from typing import Any

import numpy as np
from maya import cmds, mel

from ...bridge import PARAMETERS, Element, Shot, Space
from ...errors import BadInput

MATERIALS = ("particles", "liquid", "grains")
_METRES = {
    "mm": 0.001,
    "cm": 0.01,
    "m": 1.0,
    "km": 1000.0,
    "in": 0.0254,
    "ft": 0.3048,
    "yd": 0.9144,
}
_FIELDS = {
    "gravityField": "uniform",
    "uniformField": "uniform",
    "airField": "air",
    "dragField": "drag",
    "radialField": "radial",
    "vortexField": "vortex",
    "turbulenceField": "turbulence",
}
_OMNI, _DIRECTIONAL = 1, 0


def _sources(plug: str, **flags: bool) -> list[str]:
    return list(dict.fromkeys(cmds.listConnections(plug, destination=False, **flags) or []))


def _extra_attributes(node: str) -> dict[str, Any]:
    """Reads extra attributes such as spindrift_friction, which override Maya's own settings."""
    values = {
        each.name: cmds.getAttr(f"{node}.spindrift_{each.name}")
        for each in PARAMETERS
        if cmds.attributeQuery(f"spindrift_{each.name}", node=node, exists=True)
    }
    return {name: value[0] if isinstance(value, list) else value for name, value in values.items()}


def _direction(node: str, attribute: str, space: Space) -> list[float]:
    """Returns a node's direction attribute in scene space. Call it at the shot's first frame."""
    local = np.array([cmds.getAttr(f"{node}.{attribute}{axis}") for axis in "XYZ"])
    return list(space.to_scene_axes(_matrix(node)[:3, :3] @ local).tolist())


def _matrix(node: str) -> Any:
    return np.array(cmds.xform(node, query=True, worldSpace=True, matrix=True)).reshape(4, 4).T


def _emitter(node: str, common: dict[str, Any], shot: Shot) -> Element:
    kind = cmds.getAttr(f"{node}.emitterType")
    values = {
        **common,
        "rate": cmds.getAttr(f"{node}.rate"),
        "speed": cmds.getAttr(f"{node}.speed") * shot.space.metres,
        "source": "point" if kind in (_OMNI, _DIRECTIONAL) else "surface",
    }
    if kind == _DIRECTIONAL:
        values["extra"] = json.dumps(
            {
                "point": {
                    "direction": _direction(node, "direction", shot.space),
                    "spread": 90 * cmds.getAttr(f"{node}.spread"),
                }
            }
        )
    return Element(node, "emitter", {**values, **_extra_attributes(node)})


def _field(node: str, shot: Shot) -> Element:
    if cmds.nodeType(node) not in _FIELDS:
        raise BadInput(f"{node} is a {cmds.nodeType(node)}; Spindrift takes {', '.join(_FIELDS)}")
    kind, magnitude = _FIELDS[cmds.nodeType(node)], cmds.getAttr(f"{node}.magnitude")
    # Maya's gravity of 9.8 means the Earth's, whatever the unit.
    if kind != "drag" and cmds.nodeType(node) != "gravityField":
        magnitude *= shot.space.metres
    extra = {}
    if kind in ("uniform", "air", "vortex"):
        key, attribute = {
            "uniform": ("direction", "direction"),
            "air": ("velocity", "direction"),
            "vortex": ("axis", "axis"),
        }[kind]
        direction = _direction(node, attribute, shot.space)
        scale = magnitude / (math.hypot(*direction) or 1) if kind == "air" else 1
        extra = {kind: {key: [part * scale for part in direction]}}
    values = {"kind": kind, "magnitude": magnitude, "extra": json.dumps(extra)}
    return Element(node, "field", {**values, **_extra_attributes(node)})


def _triangles(mesh: str) -> list[tuple[int, int, int]]:
    faces = [
        [int(word) for word in line.split(":")[1].split()]
        for line in cmds.polyInfo(mesh, faceToVertex=True)
    ]
    return [(face[0], face[i], face[i + 1]) for face in faces for i in range(1, len(face) - 1)]


def _sample(element: Element) -> None:
    node = element.name
    if not element.needs_mesh:
        return element.sample(_matrix(node))
    # A surface emitter is a child of its mesh.
    for parent in (
        cmds.listRelatives(node, parent=True, path=True) or [] if element.role == "emitter" else []
    ):
        node = parent
    if not cmds.listRelatives(node, shapes=True, type="mesh"):
        raise BadInput(
            f"{element.name} needs a polygon mesh, and is no omni or directional emitter"
        )
    element.sample(
        _matrix(node),
        cmds.xform(f"{node}.vtx[*]", query=True, objectSpace=True, translation=True),
        () if element.vertex_samples else _triangles(node),
    )


def shot_of(solver: str) -> Shot:
    shapes = cmds.listConnections(f"{solver}.outParticles", source=False, shapes=True)
    if not shapes:
        raise BadInput(f"{solver} drives no particle shape")
    space = Space(
        cmds.upAxis(query=True, axis=True) == "z",
        _METRES[cmds.currentUnit(query=True, linear=True)],
    )
    shot = Shot(
        space,
        mel.eval("currentTimeUnitToFPS"),
        round(cmds.playbackOptions(query=True, minTime=True)),
        round(cmds.playbackOptions(query=True, maxTime=True)),
        cmds.getAttr(f"{solver}.spacing"),
        name=solver,
    )
    material = MATERIALS[cmds.getAttr(f"{solver}.material")]
    fields = _sources(f"{shapes[0]}.inputForce")
    if any(cmds.nodeType(node) == "gravityField" for node in fields):
        shot.gravity = [0, 0, 0]
    if material == "particles" and _sources(f"{solver}.fills"):
        raise BadInput(f"only liquid and grains fill a mesh; set {solver}.material")
    original_time = cmds.currentTime(query=True)
    try:
        cmds.currentTime(shot.first_frame)
        common = _extra_attributes(solver)
        shot.elements = [
            *(
                Element(node, material, {**common, **_extra_attributes(node)})
                for node in _sources(f"{solver}.fills")
            ),
            *(
                _emitter(node, {**common, "emits": material}, shot)
                for node in _sources(f"{shapes[0]}.newParticles")
            ),
            *(_field(node, shot) for node in fields),
            *(
                Element(node, "collider", _extra_attributes(node))
                for node in _sources(f"{solver}.colliders")
            ),
        ]
        for frame in range(shot.first_frame, shot.last_frame + 1):
            cmds.currentTime(frame)
            for element in shot.elements:
                if frame == shot.first_frame or element.may_move:
                    _sample(element)
    finally:
        cmds.currentTime(original_time)
    return shot
