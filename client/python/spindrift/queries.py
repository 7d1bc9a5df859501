"""The result of a ray cast, a sweep or an overlap query."""
from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .frame import Array
from .wire.messages import Message


@dataclass
class Hit:
    # The name of the object or collider that was hit. An unnamed collider is given by its index.
    name: str
    # The id of the rigid body that was hit, or None for a collider.
    id: int | None
    # How far a ray or a sweep travelled. For an overlap it is the separation, which is minus the
    # penetration depth when the shapes intersect.
    distance: float
    position: Array
    normal: Array

    @classmethod
    def of(cls, hit: Message, scene: Message) -> Hit:
        collider = hit.get("collider", 0)
        target = (
            scene["colliders"][collider]
            if collider >= 0
            else scene["objects"][hit.get("object", 0)]
        )
        return cls(
            target.get("name", str(collider)),
            int(hit.get("id", 0)) if collider < 0 else None,
            hit.get("distance", 0.0),
            np.array(hit.get("position", []), float),
            np.array(hit.get("normal", []), float),
        )
