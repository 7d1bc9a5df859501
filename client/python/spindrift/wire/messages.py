"""Messages are dictionaries, in protobuf's JSON form, which leaves out what is zero or empty."""
from __future__ import annotations

import json
import os
from typing import Any, Dict, Sequence

import numpy as np

from ..errors import BadInput

Message = Dict[str, Any]


def _to_json_value(value: Any) -> Any:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise BadInput(f"a {type(value).__name__} cannot be sent to a server")


def encode(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, default=_to_json_value, ensure_ascii=False, indent=indent)


def decode(text: bytes) -> Message:
    # A scene is sent back to the server as it was received, and the sign of a zero affects a
    # frame's hash, so "-0" must not be parsed as the integer 0.
    message: Message = json.loads(text, parse_int=lambda word: -0.0 if word == "-0" else int(word))
    return message


def numbers(values: Any) -> list[float]:
    """Converts an array of any shape, or one number, to a flat list of finite floats."""
    array = np.asarray(values, np.float64)
    if not np.isfinite(array).all():
        raise BadInput("a value is not finite")
    return list(array.ravel().tolist())


def vectors(name: str, values: Any) -> list[float]:
    """Like `numbers`, but the array must be flat or have rows of three."""
    shape = np.shape(values)
    if len(shape) > 1 and shape[-1] != 3:
        raise BadInput(f"{name} must be (count, 3), not {shape}")
    return numbers(values)


def names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
