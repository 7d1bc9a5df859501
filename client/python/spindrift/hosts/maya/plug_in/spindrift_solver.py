"""Maya's plug-in: the node spindriftSolver, which gives a particle shape the frame at its `time`.

Maya loads this file by its path and puts its folder on sys.path, so it has a folder of its own.
"""
from __future__ import annotations

from typing import Any

import numpy as np
from maya.api import OpenMaya as om

import spindrift
from spindrift.hosts import maya as bridge
from spindrift.hosts.maya.sampling import MATERIALS

maya_useNewAPI = True
# This id is in the range that Autodesk reserves for nodes used within one studio.
_TYPE = om.MTypeId(0x0007D51F)


class Solver(om.MPxNode):  # type: ignore[misc]
    attributes: dict[str, Any] = {}

    def compute(self, plug: Any, block: Any) -> Any:
        attributes = Solver.attributes
        if plug.attribute() not in (attributes["outParticles"], attributes["outPositions"]):
            return None
        time = block.inputValue(attributes["time"]).asTime()
        frame = round(time.asUnits(om.MTime.uiUnit()))
        exact = (
            block.inputValue(attributes["exact"]).asBool()
            or om.MGlobal.mayaState() != om.MGlobal.kInteractive
        )
        try:
            uuid = om.MFnDependencyNode(self.thisMObject()).uuid().asString()
            playback = bridge.playback_of(uuid, block.inputValue(attributes["baked"]).asString())
            results = list(playback.at(frame, exact).values()) if playback else []
        except spindrift.Error as error:
            raise RuntimeError(f"Spindrift: {error}") from None
        # Plugs hold centimetres, whatever the interface shows.
        scale = om.MDistance.uiToInternal(1.0)
        positions = [row for each in results for row in (each.positions * scale).tolist()]
        numbers = {
            "count": [len(positions)],
            "id": [n for each in results for n in each.ids.tolist()],
            "radiusPP": [
                r for each in results for r in np.full(len(each.ids), each.radius * scale)
            ],
        }
        velocities = [row for each in results for row in (each.velocities * scale).tolist()]
        arrays = om.MFnArrayAttrsData()
        data = arrays.create()
        for name, rows in (("position", positions), ("velocity", velocities)):
            arrays.vectorArray(name).copy(om.MVectorArray([om.MVector(row) for row in rows]))
        for name, values in numbers.items():
            arrays.doubleArray(name).copy(om.MDoubleArray(values))
        points = om.MFnVectorArrayData().create(arrays.vectorArray("position"))
        for name, value in (("outParticles", data), ("outPositions", points)):
            block.outputValue(attributes[name]).setMObject(value)
            block.setClean(attributes[name])
        return self


def _declare() -> None:
    attributes = Solver.attributes
    typed, numeric, message, choice = (
        om.MFnTypedAttribute(),
        om.MFnNumericAttribute(),
        om.MFnMessageAttribute(),
        om.MFnEnumAttribute(),
    )
    attributes["time"] = om.MFnUnitAttribute().create("time", "time", om.MFnUnitAttribute.kTime)
    attributes["exact"] = numeric.create("exact", "exact", om.MFnNumericData.kBoolean, False)
    attributes["spacing"] = numeric.create("spacing", "spacing", om.MFnNumericData.kDouble, 0.02)
    attributes["material"] = choice.create("material", "material")
    for index, name in enumerate(MATERIALS):
        choice.addField(name, index)
    for name in ("server", "baked"):
        attributes[name] = typed.create(name, name, om.MFnData.kString)
    for name in ("colliders", "fills"):
        attributes[name] = message.create(name, name)
        message.array = True
    for name, kind in (
        ("outParticles", om.MFnData.kDynArrayAttrs),
        ("outPositions", om.MFnData.kVectorArray),
    ):
        attributes[name] = typed.create(name, name, kind)
        typed.writable = typed.storable = False
    for attribute in attributes.values():
        Solver.addAttribute(attribute)
    for cause in ("time", "exact", "baked"):
        for effect in ("outParticles", "outPositions"):
            Solver.attributeAffects(attributes[cause], attributes[effect])


def initializePlugin(plug_in: Any) -> None:
    om.MFnPlugin(plug_in, "Spindrift", spindrift.__version__).registerNode(
        "spindriftSolver", _TYPE, Solver, _declare
    )


def uninitializePlugin(plug_in: Any) -> None:
    om.MFnPlugin(plug_in).deregisterNode(_TYPE)
