"""A connection to a server: a named one, or a private one on this machine."""
from __future__ import annotations

import hashlib
import os
import uuid
from base64 import b64encode
from contextlib import closing
from pathlib import Path
from typing import Any, Generator, Sequence

from . import files, programs, scene_files
from .errors import BadInput
from .frame import Frame
from .scene import AnyScene, Bundle
from .session import Session
from .wire import endpoint
from .wire.channel import Channel
from .wire.messages import Message

_PIECE_BYTES = 1 << 20
_HEAD_BYTES = 1 << 16
# How far `run` simulates ahead of its reader.
_BACKLOG_FRAMES = 4


def _describe_input(path: Path) -> Message:
    with path.open("rb") as file:
        head_hash = hashlib.sha256(file.read(_HEAD_BYTES)).hexdigest()
    return {"path": b64encode(bytes(path.resolve())).decode(), "head_hash": head_hash}


class Server:
    """`address` is what `--server` takes, or the viewer's URL. Without one, it starts its own.

    The token and the TLS settings default to SPINDRIFT_TOKEN, SPINDRIFT_TLS and SPINDRIFT_TLS_CA.
    `threads`, `devices` and `programs_folder` are for a private server. Closing that ends it.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: bool | None = None,
        tls_ca: str | None = None,
        patience: float | None = None,
        threads: int = 0,
        devices: Sequence[str] = (),
        programs_folder: str = "",
    ) -> None:
        self._programs_folder = programs_folder
        self._private = None
        if not address:
            flags = [f"--threads={threads}"] * bool(threads) + [f"--devices={d}" for d in devices]
            self._private = programs.PrivateServer(flags, programs_folder)
            address, token, tls, tls_ca = self._private.address, self._private.token, False, ""
        token = endpoint.token_in(address) if token is None else token
        token = (os.environ.get("SPINDRIFT_TOKEN", "") if token is None else token).strip()
        tls_ca = os.environ.get("SPINDRIFT_TLS_CA", "") if tls_ca is None else os.fspath(tls_ca)
        if tls is None:
            tls = os.environ.get("SPINDRIFT_TLS", "").lower() in ("1", "true", "on", "yes")
        self._access = {
            "SPINDRIFT_TOKEN": token,
            "SPINDRIFT_TLS_CA": tls_ca,
            "SPINDRIFT_TLS": str(int(tls)),
        }
        try:
            self.channel = Channel(
                endpoint.find(address, token, tls or bool(tls_ca), tls_ca), token
            )
            # As ServerInfo in service.proto.
            self.info = self.channel.call("GetServerInfo", {})
        except BaseException:
            if self._private:
                self._private.stop()
            raise
        usual = 120 if self.info.get("durable") else 3
        self.channel.patience = usual if patience is None else patience

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """From any thread. Sessions from `create` end; submitted ones go on, on a named server."""
        self.channel.close()
        if self._private:
            self._private.stop()

    def check(self, scene: AnyScene) -> int:
        """Raises BadInput, or returns the particles that it starts with."""
        size = self.channel.call("CheckScene", {"scene": self._send(scene.bundle())})
        return int(size.get("particles", 0))

    def create(self, scene: AnyScene, editable: bool = True, **options: Any) -> Session:
        """A session that simulates when asked for frames, and ends with this connection.

        An editable one goes ahead of batch work. `options` are SessionOptions, such as partitions.
        """
        saves = {"checkpoint_every_frames": 5} if editable else {}
        session = self._start(
            scene, {"tenure": "HELD", "interactive": editable, **saves, **options}
        )
        session.hold()
        return session

    def submit(self, scene: AnyScene, **options: Any) -> Session:
        """A session that runs to its end on its own, and stays until it is deleted."""
        return self._start(scene, {"tenure": "SUBMITTED", **options})

    def session(self, session_id: str) -> Session:
        return Session(self, self.channel.call("GetSession", {"session": session_id}))

    def sessions(self) -> list[str]:
        """Their ids, oldest first."""
        return [each["id"] for each in self.channel.call("ListSessions", {}).get("sessions", [])]

    def command(self, name: str) -> tuple[list[str], dict[str, str]]:
        """The words and the variables that run one of `spindrift`'s commands on this server."""
        address = self.channel.endpoint.grpc_address
        if not address:
            raise BadInput("the spindrift command needs the server's gRPC address; connect by that")
        return [
            programs.find("spindrift", self._programs_folder),
            name,
            f"--server={address}",
        ], self._access

    def _start(self, scene: AnyScene, options: Message) -> Session:
        bundle = scene.bundle()
        request = {
            "scene": self._send(bundle),
            "options": options,
            "request_id": uuid.uuid4().hex,
            "inputs": [_describe_input(path) for path in bundle.inputs],
        }
        return Session(self, self.channel.call("CreateSession", request))

    def _send(self, bundle: Bundle) -> Message:
        """Has the server read the scene, and adds the files that it took to `bundle.inputs`."""
        request: Message = {
            "scene": bundle.name,
            "overrides": bundle.overrides,
            "exact_paths": True,
            "files": {path: self._upload(data) for path, data in bundle.files.items()},
        }
        if bundle.is_complete:
            return self.channel.call("ReadScene", request)
        scene = self._read_with_needed_files(request, bundle.inputs)
        # The reader takes only the shot's part of a sequence, and no output may replace the rest.
        folder = Path(bundle.name).parent
        for pattern in set(scene_files.sequences_in(scene)):
            bundle.inputs += sorted(set(scene_files.on_disk(folder, pattern)) - set(bundle.inputs))
        return scene

    def _read_with_needed_files(self, request: Message, sent: list[Path]) -> Message:
        request.update(report_needed_files=True, absent_files=[])
        withheld: list[str] = []
        while True:
            try:
                scene = self.channel.call("ReadScene", request)
            except BadInput as error:
                if not withheld:
                    raise
                raise BadInput(
                    f"{error}; {withheld[0]} was not sent, since no scene reads files of its kind"
                ) from None
            if "needed_files" not in scene:
                return scene
            for name in scene["needed_files"]:
                if os.path.isfile(name) and scene_files.may_send(Path(name), sent):
                    request["files"][name] = self._upload(files.read(Path(name)))
                    sent.append(Path(name))
                    continue
                request["absent_files"].append(name)
                if os.path.isfile(name):
                    withheld.append(name)

    def _upload(self, data: bytes) -> str:
        name = hashlib.sha256(data).hexdigest()
        # The first request has no data, and only asks how much is there.
        request: Message = {"sha256": name, "size": len(data)}
        while (held := int(self.channel.call("UploadAsset", request).get("received", 0))) < len(
            data
        ):
            piece = memoryview(data)[held:][:_PIECE_BYTES]
            request.update(offset=held, data=b64encode(piece).decode())
        return name


connect = Server


def run(
    scene: AnyScene, server: Server | str | None = None, **options: Any
) -> Generator[Frame, None, None]:
    """Simulates a scene and yields its frames. The server drops each once it has been read."""
    if not isinstance(server, Server):
        with Server(server) as own:
            yield from run(scene, own, **options)
        return
    options = {"max_backlog_frames": _BACKLOG_FRAMES, **options}
    with server.create(scene, editable=False, **options) as session, closing(
        session.frames()
    ) as frames:
        for frame in frames:
            session.release(frame.number)
            yield frame
