"""Shows results as objects of their own. Their `velocity` gives Cycles its motion blur."""
from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...bridge import Geometry, Shot

# On a result, the name of what it is the result of.
_MARK = "spindrift_result"
_POINTS = "Spindrift Points"


def results_in(scene: Any) -> dict[str, Any]:
    return {each[_MARK]: each for each in scene.objects if _MARK in each}


def _points_group(material: Any) -> Any:
    """Makes the vertices a point cloud, which renders as spheres."""
    group = bpy.data.node_groups.new(_POINTS, "GeometryNodeTree")
    for side, sockets in (("INPUT", "inputs"), ("OUTPUT", "outputs")):
        if hasattr(group, "interface"):
            group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        else:
            getattr(group, sockets).new("NodeSocketGeometry", "Geometry")
    kinds = (
        "NodeGroupInput",
        "GeometryNodeMeshToPoints",
        "GeometryNodeSetMaterial",
        "NodeGroupOutput",
    )
    chain = [group.nodes.new(kind) for kind in kinds]
    for place, (before, after) in enumerate(zip(chain, chain[1:]), 1):
        group.links.new(before.outputs[0], after.inputs[0])
        after.location.x = 200 * place
    chain[2].inputs["Material"].default_value = material
    return group


def _make(scene: Any, name: str) -> Any:
    made = bpy.data.objects.new(f"{name} result", bpy.data.meshes.new(f"{name} result"))
    made[_MARK] = name
    scene.collection.objects.link(made)
    if source := scene.objects.get(name):
        for slot in source.material_slots:
            made.data.materials.append(slot.material)
        if source.spindrift.role != "emitter":
            source.hide_render, source.display_type = True, "WIRE"
    return made


def _show_points(result: Any, geometry: Geometry) -> None:
    modifier = result.modifiers.get(_POINTS)
    if geometry.kind != "points":
        if modifier:
            result.modifiers.remove(modifier)
        return
    if not modifier:
        modifier = result.modifiers.new(_POINTS, "NODES")
        modifier.node_group = _points_group(next(iter(result.data.materials), None))
    for node in modifier.node_group.nodes:
        if node.bl_idname == "GeometryNodeMeshToPoints":
            if abs(node.inputs["Radius"].default_value / geometry.radius - 1) > 1e-5:
                node.inputs["Radius"].default_value = geometry.radius


def _rebuild(mesh: Any, geometry: Geometry) -> None:
    faces = len(geometry.triangles)
    mesh.clear_geometry()
    mesh.vertices.add(len(geometry.positions))
    mesh.loops.add(3 * faces)
    mesh.loops.foreach_set("vertex_index", geometry.triangles.ravel())
    mesh.polygons.add(faces)
    mesh.polygons.foreach_set("loop_start", np.arange(0, 3 * faces, 3, dtype=np.int32))
    if bpy.app.version < (3, 6):
        mesh.polygons.foreach_set("loop_total", np.full(faces, 3, np.int32))
    mesh.polygons.foreach_set("use_smooth", np.full(faces, geometry.kind == "mesh"))


def _fill(result: Any, geometry: Geometry) -> None:
    mesh = result.data
    keeps_faces = geometry.kind == "body" and len(mesh.vertices) == len(geometry.positions)
    if not keeps_faces:
        _rebuild(mesh, geometry)
    mesh.vertices.foreach_set("co", geometry.positions.ravel())
    for name, kind, key, values in (
        ("velocity", "FLOAT_VECTOR", "vector", geometry.velocities),
        ("id", "INT", "value", geometry.ids.astype(np.int32)),
    ):
        if len(values) > 0:
            attribute = mesh.attributes.get(name) or mesh.attributes.new(name, kind, "POINT")
            attribute.data.foreach_set(key, values.ravel())
    mesh.update(calc_edges=not keeps_faces)
    _show_points(result, geometry)


def _dress_body(result: Any, source: Any) -> None:
    """A rigid body keeps the tagged object's own faces, with their UVs and materials."""
    now = source.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh = bpy.data.meshes.new_from_object(now)
    mesh.transform(now.matrix_world)
    if now.matrix_world.is_negative:
        mesh.flip_normals()
    before, result.data = result.data, mesh
    if before.users == 0:
        bpy.data.meshes.remove(before)


def prepare(scene: Any, shot: Shot) -> None:
    """Makes the results' objects now, since none may be added while Blender renders."""
    shown = results_in(scene)
    for result in shown.values():
        result.data.clear_geometry()
    for keys in shot.scene().keys["objects"]:
        result = shown.get(keys["name"]) or _make(scene, keys["name"])
        if "rigid" in keys:
            _dress_body(result, scene.objects[keys["name"]])


def show(scene: Any, results: dict[str, Geometry]) -> None:
    shown = results_in(scene)
    for name in shown.keys() & results.keys():
        _fill(shown[name], results[name])
