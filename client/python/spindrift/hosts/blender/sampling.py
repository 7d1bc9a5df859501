"""Reads a Blender scene into a Shot."""
from __future__ import annotations

from typing import Any, Iterator

import bpy
import numpy as np

from ...bridge import PARAMETERS, Element, Shot, Space
from ...errors import BadInput


def _round_float32(value: Any) -> Any:
    """Rounds to 7 digits, because Blender stores float32, in which 0.02 is 0.0199999996."""
    if isinstance(value, (str, bool)):
        return value
    if isinstance(value, float):
        return float(f"{value:.7g}")
    return [_round_float32(part) for part in value]


def shot_of(scene: Any) -> Shot:
    """Returns the scene's Shot, with elements that `sample` has yet to fill in."""
    settings, units = scene.spindrift, scene.unit_settings
    shot = Shot(
        Space(True, 1.0 if units.system == "NONE" else _round_float32(units.scale_length)),
        scene.render.fps / _round_float32(scene.render.fps_base),
        scene.frame_start,
        scene.frame_end,
        _round_float32(settings.spacing),
        _round_float32(scene.gravity) if scene.use_gravity else [0, 0, 0],
        scene.name,
        _round_float32(settings.smoothing),
    )
    for each in sorted(scene.objects, key=lambda it: str(it.name)):
        if each.spindrift.role != "none":
            values = {
                it.name: _round_float32(getattr(each.spindrift, it.name)) for it in PARAMETERS
            }
            shot.elements.append(Element(each.name, each.spindrift.role, values))
    return shot


def _pinned(source: Any, mesh: Any) -> list[int]:
    group = source.vertex_groups.get(source.spindrift.pins)
    if group is None:
        raise BadInput(
            f'"{source.name}" has no vertex group "{source.spindrift.pins}" for its pins'
        )
    return [
        vertex.index
        for vertex in mesh.vertices
        if any(it.group == group.index and it.weight > 0.5 for it in vertex.groups)
    ]


def _sample(element: Element, source: Any, depsgraph: Any) -> None:
    evaluated = source.evaluated_get(depsgraph)
    if source.hide_viewport or not evaluated.is_evaluated:
        raise BadInput(
            f'"{source.name}" or its collection is excluded or disabled in viewports, so Blender'
            " does not animate it; hide it with the eye instead"
        )
    if not element.needs_mesh or source.type not in ("MESH", "CURVE", "SURFACE", "FONT", "META"):
        return element.sample(evaluated.matrix_world)
    mesh = evaluated.to_mesh()
    try:
        vertices, triangles = np.zeros(3 * len(mesh.vertices), np.float32), np.zeros(0, np.int32)
        mesh.vertices.foreach_get("co", vertices)
        if not element.vertex_samples:
            mesh.calc_loop_triangles()
            triangles = np.zeros(3 * len(mesh.loop_triangles), np.int32)
            mesh.loop_triangles.foreach_get("vertices", triangles)
            if element.role == "cloth" and source.spindrift.pins:
                element.pinned = _pinned(source, mesh)
        element.sample(evaluated.matrix_world, vertices, triangles)
    finally:
        evaluated.to_mesh_clear()


def sample(scene: Any, shot: Shot) -> Iterator[int]:
    """Samples the shot's elements, yielding after each frame to keep the interface responsive."""
    original_frame = scene.frame_current
    try:
        for frame in range(shot.first_frame, shot.last_frame + 1):
            wanted = [it for it in shot.elements if frame == shot.first_frame or it.may_move]
            if not wanted:
                break
            scene.frame_set(frame)
            depsgraph = bpy.context.evaluated_depsgraph_get()
            for element in wanted:
                if element.name not in scene.objects:
                    raise BadInput(
                        f'"{element.name}" was removed or renamed while it was being read'
                    )
                _sample(element, scene.objects[element.name], depsgraph)
            yield frame
    finally:
        scene.frame_set(original_frame)
