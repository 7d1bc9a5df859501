"""What can go wrong. Each message is worded for the user."""
from __future__ import annotations


class Error(Exception):
    """The base of them all."""


class BadInput(Error, ValueError):
    """A scene, a file, an argument or a token that will not do."""


class NotFound(BadInput):
    """The server has no such session."""


class SimulationFailed(Error):
    """The scene went unstable, or outgrew the server."""


class Unavailable(Error):
    """The server is full or out of reach. It is worth trying again later."""


class Cancelled(Error):
    """The connection was interrupted or closed."""


def from_status(code: int, message: str) -> Error:
    """`code` is gRPC's."""
    kinds = {
        1: Cancelled,
        3: BadInput,
        5: NotFound,
        7: BadInput,
        8: Unavailable,
        9: BadInput,
        10: SimulationFailed,
        14: Unavailable,
        16: BadInput,
    }
    return kinds.get(code, Error)(message)
