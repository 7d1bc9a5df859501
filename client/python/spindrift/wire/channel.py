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


class _RetryableError(errors.Unavailable):
    """A transient failure. The same call may be retried after `delay_seconds`."""

    def __init__(self, message: str, delay_seconds: float = 0.25) -> None:
        super().__init__(message)
        self.delay_seconds = delay_seconds


def _check_trailers(text: bytes) -> None:
    lines = (line.partition(":") for line in text.decode(errors="replace").splitlines())
    fields = {name: value.strip() for name, _, value in lines}
    code, message = int(fields.get("grpc-status", "2")), unquote(fields.get("grpc-message", ""))
    if "spindrift-retry-ms" in fields:
        raise _RetryableError(message, int(fields["spindrift-retry-ms"]) / 1000)
    if code != 0:
        if code == _UNAVAILABLE:
            raise _RetryableError(message)
        raise errors.from_status(code, message)


def _read_messages(response: http.client.HTTPResponse) -> Stream:
    if response.status != 200:
        text = f"{response.status}: {response.read(500).decode(errors='replace').strip()}"
        kind = _RetryableError if response.status >= 500 else errors.BadInput
        raise kind(f"the server says {text}")
    while len(head := response.read(5)) == 5:
        is_trailer, length = struct.unpack(">BI", head)
        content = response.read(length)
        if len(content) < length:
            break
        if is_trailer:
            return _check_trailers(content)
        yield decode(content)
    raise ConnectionResetError("the connection broke off")


class Channel:
    def __init__(self, endpoint: Endpoint, token: str) -> None:
        self.endpoint = endpoint
        # How many seconds to keep retrying after the server is lost.
        self.patience = 0.0
        self._headers = {"Content-Type": "application/grpc-web+json", "Host": endpoint.authority}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._sockets: set[socket.socket] = set()

    def call(self, method: str, request: Message) -> Message:
        *_, response = self.stream(method, request, may_retry=lambda: True)
        return response

    def stream(
        self, method: str, request: Message, may_retry: Callable[[], bool] | None = None
    ) -> Stream:
        """Yields a call's responses, and retries the call if it is interrupted.

        `may_retry` decides whether to retry, and may change the request so that the call resumes
        where it stopped. Without it, a call is retried only if no response has arrived yet.
        """
        lost_at, has_begun = None, False
        while True:
            try:
                with closing(self._attempt(method, request)) as messages:
                    for message in messages:
                        lost_at, has_begun = None, True
                        yield message
                return
            except _RetryableError as error:
                lost_at = lost_at or time.monotonic()
                if time.monotonic() - lost_at >= self.patience or not (
                    may_retry() if may_retry else not has_begun
                ):
                    raise errors.Unavailable(str(error)) from None
                self._closed.wait(error.delay_seconds)

    def close(self) -> None:
        """Closes the channel. Calls in progress, and all later calls, raise Cancelled."""
        with self._lock:
            self._closed.set()
            for sock in self._sockets:
                with suppress(OSError):
                    sock.shutdown(socket.SHUT_RDWR)

    def _attempt(self, method: str, request: Message) -> Stream:
        self._check_open()
        endpoint, body = self.endpoint, encode(request).encode()
        connection = (
            http.client.HTTPSConnection(
                endpoint.host, endpoint.port, timeout=CONNECT_SECONDS, context=endpoint.tls
            )
            if endpoint.tls
            else http.client.HTTPConnection(endpoint.host, endpoint.port, CONNECT_SECONDS)
        )
        sock = None
        try:
            connection.connect()
            sock = connection.sock
            # There is no read timeout, because a frame may take hours. TCP keepalive detects a
            # server that has vanished.
            sock.settimeout(None)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            with self._lock:
                self._check_open()
                self._sockets.add(sock)
            connection.request(
                "POST",
                f"{endpoint.prefix}/spindrift.v1.Spindrift/{method}",
                struct.pack(">BI", 0, len(body)) + body,
                self._headers,
            )
            with connection.getresponse() as response:
                yield from _read_messages(response)
        except (OSError, http.client.HTTPException) as error:
            self._check_open()
            raise _RetryableError(
                f"lost the server at {endpoint.host}:{endpoint.port}: {error}"
            ) from None
        finally:
            with self._lock:
                self._sockets -= {sock}
            connection.close()

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise errors.Cancelled("the connection to the server has been closed")
