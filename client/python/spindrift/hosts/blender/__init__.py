"""The Blender add-on."""
from __future__ import annotations

import bpy

from . import operators, panels, properties, timeline

_CLASSES = (*properties.CLASSES, *operators.CLASSES, *panels.CLASSES)


def register() -> None:
    for each in _CLASSES:
        bpy.utils.register_class(each)
    bpy.types.Object.spindrift = bpy.props.PointerProperty(type=properties.SpindriftObject)
    bpy.types.Scene.spindrift = bpy.props.PointerProperty(type=properties.SpindriftScene)
    timeline.attach()


def unregister() -> None:
    timeline.detach()
    del bpy.types.Object.spindrift, bpy.types.Scene.spindrift
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)
