"""The answer to a ray, a sweep or an overlap."""
from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .frame import Array
from .wire.messages import Message


@dataclass
class Hit:
    # The object's or the collider's. A collider without one goes by its index.
    name: str
    # Of a rigid body, and None for a collider.
    id: int | None
    # How far a ray or a sweep went. For an overlap, the gap, which is negative by their depth.
    distance: float
    position: Array
    normal: Array

    @classmethod
    def of(cls, hit: Message, scene: Message) -> Hit:
        collider = hit.get("collider", 0)
        thing = (
            scene["colliders"][collider]
            if collider >= 0
            else scene["objects"][hit.get("object", 0)]
        )
        return cls(
            thing.get("name", str(collider)),
            int(hit.get("id", 0)) if collider < 0 else None,
            hit.get("distance", 0.0),
            np.array(hit.get("position", []), float),
            np.array(hit.get("normal", []), float),
        )
