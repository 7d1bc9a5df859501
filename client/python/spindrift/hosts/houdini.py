"""The Houdini bridge: a Python SOP. It has been run against a mock of `hou`, not in Houdini.

Its input is polygons with the primitive attributes `name` and `role`, and any of tags.PARAMETERS.
"""
from __future__ import annotations

from typing import Any

import hou
import numpy as np

from ..bridge import PARAMETERS, Element, Geometry, Playback, Shot, Space
from ..errors import BadInput, Error

_CALL = "from spindrift.hosts import houdini; houdini.{}(hou.pwd())"
# Each node's playback, keyed by the node's Houdini session id.
_playbacks: dict[int, Playback] = {}


def create(parent: Any) -> Any:
    """Makes the SOP in a geometry node."""
    node = parent.createNode("python", "spindrift")
    node.parm("python").set(_CALL.format("cook"))
    group = node.parmTemplateGroup()
    for template in (
        hou.StringParmTemplate("server", "Server", 1, help="HOST:PORT; empty for this machine"),
        hou.IntParmTemplate("range", "Frames", 2, default_expression=("$RFSTART", "$RFEND")),
        hou.FloatParmTemplate("spacing", "Spacing (m)", 1, default_value=(0.05,)),
        hou.FloatParmTemplate("smoothing", "Smoothing", 1, default_value=(1,), max=4),
        hou.ToggleParmTemplate("points", "Liquids as Points"),
        hou.ToggleParmTemplate("exact", "Wait for Each Frame"),
        hou.StringParmTemplate("bakes", "Bakes", 1, default_value=("$HIP/spindrift",)),
        hou.StringParmTemplate("baked", "Baked", 1),
        hou.StringParmTemplate("farm", "Export To", 1, default_value=("$HIP/farm/$OS",)),
        *(
            hou.ButtonParmTemplate(
                name,
                name.title(),
                script_callback=_CALL.format(name),
                script_callback_language=hou.scriptLanguage.Python,
            )
            for name in ("preview", "bake", "cancel", "export")
        ),
    ):
        group.append(template)
    node.setParmTemplateGroup(group)
    return node


def _elements(geometry: Any) -> list[tuple[Element, Any, Any]]:
    """Returns each element, its point numbers, and its triangles as indices into those numbers."""
    if not (geometry.findPrimAttrib("name") and geometry.findPrimAttrib("role")):
        raise BadInput("the input needs the primitive attributes name and role")
    by_name: dict[str, list[Any]] = {}
    for prim in geometry.prims():
        if prim.attribValue("role"):
            by_name.setdefault(prim.attribValue("name"), []).append(prim)
    found = []
    for name, prims in by_name.items():
        # An attribute exists on every primitive, so a value equal to its default means "not set".
        given = ((it.name, geometry.findPrimAttrib(it.name)) for it in PARAMETERS)
        values = {
            key: prims[0].attribValue(key)
            for key, attribute in given
            if attribute
            and np.any(
                np.not_equal(np.array(prims[0].attribValue(key), object), attribute.defaultValue())
            )
        }
        element = Element(name, prims[0].attribValue("role"), values)
        # Houdini's polygons run clockwise.
        faces = [[point.number() for point in prim.points()] for prim in prims]
        fans = [(face[0], face[i + 1], face[i]) for face in faces for i in range(1, len(face) - 1)]
        numbers = np.unique(np.concatenate(faces))
        if element.role == "cloth" and geometry.findPointAttrib("pin"):
            element.pinned = [
                i for i, n in enumerate(numbers) if geometry.point(int(n)).attribValue("pin")
            ]
        found.append((element, numbers, np.searchsorted(numbers, np.array(fans, int))))
    return found


def _local_frame(points: Any, triangles: Any) -> Any:
    """Returns a nozzle's or field's matrix: at the centroid, with y along the first face normal."""
    matrix = np.eye(4)
    matrix[:3, 3] = points.mean(axis=0)
    for a, b, c in points[triangles[:1]]:
        up = np.cross(b - a, c - a)
        axes = np.array([b - a, up, np.cross(b - a, up)])
        if np.linalg.norm(up) > 0:
            matrix[:3, :3] = axes.T / np.linalg.norm(axes, axis=1)
    return matrix


def shot_of(node: Any) -> Shot:
    if not node.inputs():
        raise BadInput("connect the tagged geometry to the first input")
    first, last = node.evalParmTuple("range")
    shot = Shot(
        Space(False, hou.scaleToMKS("m1")),
        hou.fps(),
        first,
        last,
        node.evalParm("spacing"),
        name=node.name(),
        smoothing=node.evalParm("smoothing"),
    )
    start = node.inputs()[0].geometryAtFrame(first)
    parts, count = _elements(start), start.intrinsicValue("pointcount")
    shot.elements = [element for element, _, _ in parts]
    for frame in range(first, last + 1):
        geometry = node.inputs()[0].geometryAtFrame(frame)
        points = np.frombuffer(geometry.pointFloatAttribValuesAsString("P"), np.float32).reshape(
            -1, 3
        )
        if len(points) != count:
            raise BadInput(f"the input's points change in number at frame {frame}")
        for element, numbers, triangles in parts:
            vertices = points[numbers].astype(float)
            if frame == first or element.may_move:
                matrix = _local_frame(vertices, triangles) if not element.needs_mesh else np.eye(4)
                element.sample(matrix, vertices if element.needs_mesh else (), triangles)
    return shot


def _record_bake(node: Any, playback: Playback) -> None:
    if playback.is_complete_bake:
        node.parm("baked").set(str(playback.folder.path))


def _start(node: Any, bakes: str | None) -> Playback:
    shot = shot_of(node)
    cancel(node)
    playback = _playbacks[node.sessionId()] = Playback.start(
        shot, bakes, bool(node.evalParm("points")), address=node.evalParm("server")
    )
    shown: list[int | None] = [None]

    def poll() -> None:
        is_last = not playback.is_running
        if is_last:
            hou.ui.removeEventLoopCallback(poll)
            _record_bake(node, playback)
        hou.ui.setStatusMessage(f"Spindrift: {playback.describe()}")
        if is_last or shown[0] != playback.nearest(hou.intFrame()):
            shown[0] = playback.nearest(hou.intFrame())
            node.cook(force=True)

    if hou.isUIAvailable():
        hou.ui.addEventLoopCallback(poll)
    return playback


def preview(node: Any) -> None:
    _start(node, None)


def bake(node: Any) -> None:
    playback = _start(node, node.evalParm("bakes"))
    if not hou.isUIAvailable():
        playback.wait()
        _record_bake(node, playback)


def cancel(node: Any) -> None:
    if playback := _playbacks.get(node.sessionId()):
        playback.cancel()


def export(node: Any) -> None:
    shot_of(node).scene().save(node.evalParm("farm"))


def _fill(geometry: Any, results: dict[str, Geometry]) -> None:
    for name, default in (("v", (0.0, 0.0, 0.0)), ("pscale", 0.0), ("id", -1), ("name", "")):
        geometry.addAttrib(hou.attribType.Point, name, default)
    columns: dict[str, list[Any]] = {"v": [], "pscale": [], "id": [], "name": []}
    for name, each in results.items():
        count = len(each.positions)
        geometry.createPoints(each.positions.tolist())
        geometry.createPolygons((each.triangles[:, ::-1] + len(columns["id"])).tolist())
        columns["v"] += each.velocities.ravel().tolist()
        columns["pscale"] += [each.radius] * count
        columns["id"] += (each.ids & 0x7FFFFFFF).tolist() if each.kind == "points" else [-1] * count
        columns["name"] += [name] * count
    for name in ("v", "pscale"):
        geometry.setPointFloatAttribValues(name, columns[name])
    geometry.setPointIntAttribValues("id", columns["id"])
    geometry.setPointStringAttribValues("name", columns["name"])


def cook(node: Any) -> None:
    """Outputs the current frame. Without an interface, as on a farm, it waits for that frame."""
    frame, geometry = round(hou.frame()), node.geometry()
    geometry.clear()
    try:
        playback = _playbacks.get(node.sessionId())
        if playback is None and node.evalParm("baked"):
            playback = Playback.open(node.evalParm("baked"))
        if playback is None:
            raise hou.NodeWarning("press Preview or Bake")
        _fill(geometry, playback.at(frame, bool(node.evalParm("exact")) or not hou.isUIAvailable()))
    except Error as error:
        raise hou.NodeError(str(error)) from None
    if playback.error:
        raise hou.NodeWarning(playback.error)
