"""Asks a server's gRPC port for its HTTP address, so that users need to give only one address.

This is a single fixed call, GetServerInfo, so it needs little of HTTP/2. The request's headers are
HPACK literals, and only the DATA frames of the response are decoded.
"""
from __future__ import annotations

import socket
import struct
from typing import BinaryIO, Iterator

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _GO_AWAY = 0, 1, 3, 4, 7
_END_STREAM, _END_HEADERS = 1, 4
_HTTP_ADDRESS_FIELD = 7


class NotGrpc(Exception):
    """The port does not speak gRPC. It may be the server's HTTP port."""


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _literal(text: str) -> bytes:
    data = text.encode()
    length, rest = bytearray([min(len(data), 127)]), len(data) - 127
    while rest >= 0:
        length.append(rest % 128 + (128 if rest >= 128 else 0))
        rest = rest // 128 or -1
    return bytes(length) + data


def _varint(data: Iterator[int]) -> int:
    value = 0
    for index, byte in enumerate(data):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            break
    return value


def _text_field(message: bytes, number: int) -> str:
    """Returns a string field of ServerInfo, which has only varint and length-delimited fields."""
    data = iter(message)
    while tag := _varint(data):
        value = _varint(data)
        content = bytes(byte for _, byte in zip(range(value if tag & 7 == 2 else 0), data))
        if tag >> 3 == number:
            return content.decode()
    return ""


def _read_response(stream: BinaryIO) -> bytes:
    response, has_settings = b"", False
    while len(head := stream.read(9)) == 9 and (has_settings or head[3] == _SETTINGS):
        has_settings = True
        payload = stream.read(int.from_bytes(head[:3], "big"))
        response += payload if head[3] == _DATA else b""
        if head[3] in (_RESET, _GO_AWAY):
            raise ConnectionResetError("it turned the call away")
        if head[3] == _HEADERS and head[4] & _END_STREAM:
            return response
    if head and not has_settings:
        raise NotGrpc
    raise ConnectionResetError("it closed the connection")


def http_address(sock: socket.socket, token: str) -> str | None:
    """Returns the address that the server's HTTP port is bound to.

    The result is empty if the server has no HTTP port, and None if it refused the call.
    """
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":authority": "spindrift",
        ":path": "/spindrift.v1.Spindrift/GetServerInfo",
        "te": "trailers",
        "content-type": "application/grpc",
    }
    if token:
        headers["authorization"] = f"Bearer {token}"
    block = b"".join(b"\0" + _literal(name) + _literal(text) for name, text in headers.items())
    sock.sendall(
        _PREFACE
        + _frame(_SETTINGS, 0, 0, b"")
        + _frame(_HEADERS, _END_HEADERS, 1, block)
        + _frame(_DATA, _END_STREAM, 1, bytes(5))
    )
    with sock.makefile("rb") as stream:
        response = _read_response(stream)
    return _text_field(response[5:], _HTTP_ADDRESS_FIELD) if response else None
