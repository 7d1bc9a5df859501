"""Calls a server by gRPC-Web with JSON, which takes nothing beyond Python's own library.

grpcio and protobuf are compiled modules, which a stock Blender lacks, and which clash with the
copies in other hosts. A Channel is thread-safe.
"""
from __future__ import annotations

import http.client
import socket
import struct
import threading
import time
from contextlib import closing, suppress
from typing import Callable, Generator
from urllib.parse import unquote

from .. import errors
from .endpoint import CONNECT_SECONDS, Endpoint
from .messages import Message, decode, encode

Stream = Generator[Message, None, None]
_UNAVAILABLE = 14


class _Again(errors.Unavailable):
    """The call may be repeated as it is."""

    def __init__(self, message: str, pause: float = 0.25) -> None:
        super().__init__(message)
        self.pause = pause


def _check_trailers(text: bytes) -> None:
    lines = (line.partition(":") for line in text.decode(errors="replace").splitlines())
    fields = {name: value.strip() for name, _, value in lines}
    code, message = int(fields.get("grpc-status", "2")), unquote(fields.get("grpc-message", ""))
    if "spindrift-retry-ms" in fields:
        raise _Again(message, int(fields["spindrift-retry-ms"]) / 1000)
    if code != 0:
        raise _Again(message) if code == _UNAVAILABLE else errors.from_status(code, message)


def _read_messages(response: http.client.HTTPResponse) -> Stream:
    if response.status != 200:
        text = f"{response.status}: {response.read(500).decode(errors='replace').strip()}"
        raise (_Again if response.status >= 500 else errors.BadInput)(f"the server says {text}")
    while len(head := response.read(5)) == 5:
        is_last, length = struct.unpack(">BI", head)
        content = response.read(length)
        if len(content) < length:
            break
        if is_last:
            return _check_trailers(content)
        yield decode(content)
    raise ConnectionResetError("the connection broke off")


class Channel:
    def __init__(self, endpoint: Endpoint, token: str) -> None:
        self.endpoint = endpoint
        # How long to try again once the server is lost.
        self.patience = 0.0
        self._headers = {"Content-Type": "application/grpc-web+json", "Host": endpoint.authority}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._links: set[socket.socket] = set()

    def call(self, method: str, request: Message) -> Message:
        *_, answer = self.stream(method, request, may_repeat=lambda: True)
        return answer

    def stream(
        self, method: str, request: Message, may_repeat: Callable[[], bool] | None = None
    ) -> Stream:
        """A call that breaks off is made again if nothing has come yet, or else if `may_repeat`.

        That may also change the request, so that the call goes on from where it was.
        """
        lost_at, has_begun = None, False
        while True:
            try:
                with closing(self._attempt(method, request)) as messages:
                    for message in messages:
                        lost_at, has_begun = None, True
                        yield message
                return
            except _Again as error:
                lost_at = lost_at or time.monotonic()
                if time.monotonic() - lost_at >= self.patience or not (
                    may_repeat() if may_repeat else not has_begun
                ):
                    raise errors.Unavailable(str(error)) from None
                self._closed.wait(error.pause)

    def close(self) -> None:
        """Calls that are under way, and later ones, raise Cancelled."""
        with self._lock:
            self._closed.set()
            for link in self._links:
                with suppress(OSError):
                    link.shutdown(socket.SHUT_RDWR)

    def _attempt(self, method: str, request: Message) -> Stream:
        self._check_open()
        where, body = self.endpoint, encode(request).encode()
        connection = (
            http.client.HTTPSConnection(
                where.host, where.port, timeout=CONNECT_SECONDS, context=where.tls
            )
            if where.tls
            else http.client.HTTPConnection(where.host, where.port, CONNECT_SECONDS)
        )
        link = None
        try:
            connection.connect()
            link = connection.sock
            # A frame may take hours. The system notices a server that has vanished.
            link.settimeout(None)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            with self._lock:
                self._check_open()
                self._links.add(link)
            connection.request(
                "POST",
                f"{where.prefix}/spindrift.v1.Spindrift/{method}",
                struct.pack(">BI", 0, len(body)) + body,
                self._headers,
            )
            with connection.getresponse() as response:
                yield from _read_messages(response)
        except (OSError, http.client.HTTPException) as error:
            self._check_open()
            raise _Again(f"lost the server at {where.host}:{where.port}: {error}") from None
        finally:
            with self._lock:
                self._links -= {link}
            connection.close()

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise errors.Cancelled("the connection to the server has been closed")
