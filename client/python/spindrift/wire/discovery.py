"""Asks a server's gRPC port where its HTTP port is, so that users need only the one address.

That is one fixed call, GetServerInfo, and it takes little of HTTP/2: the request's headers are
literals, and of the answer only the data is read.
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
    """Something else listens there, such as the HTTP port itself."""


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
    for place, byte in enumerate(data):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            break
    return value


def _text_field(message: bytes, number: int) -> str:
    """ServerInfo has only varints and fields with a length."""
    data = iter(message)
    while tag := _varint(data):
        value = _varint(data)
        content = bytes(byte for _, byte in zip(range(value if tag & 7 == 2 else 0), data))
        if tag >> 3 == number:
            return content.decode()
    return ""


def _read_answer(stream: BinaryIO) -> bytes:
    answer, has_greeted = b"", False
    while len(head := stream.read(9)) == 9 and (has_greeted or head[3] == _SETTINGS):
        has_greeted = True
        payload = stream.read(int.from_bytes(head[:3], "big"))
        answer += payload if head[3] == _DATA else b""
        if head[3] in (_RESET, _GO_AWAY):
            raise ConnectionResetError("it turned the call away")
        if head[3] == _HEADERS and head[4] & _END_STREAM:
            return answer
    if head and not has_greeted:
        raise NotGrpc
    raise ConnectionResetError("it closed the connection")


def http_address(link: socket.socket, token: str) -> str | None:
    """As bound. It is empty where the server has none, and None where it refused the call."""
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
    link.sendall(
        _PREFACE
        + _frame(_SETTINGS, 0, 0, b"")
        + _frame(_HEADERS, _END_HEADERS, 1, block)
        + _frame(_DATA, _END_STREAM, 1, bytes(5))
    )
    with link.makefile("rb") as stream:
        answer = _read_answer(stream)
    return _text_field(answer[5:], _HTTP_ADDRESS_FIELD) if answer else None
