"""One scene on a server."""
from __future__ import annotations

import re
import subprocess
import threading
import uuid
from base64 import b64decode
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generator, Mapping, Sequence

from numpy.typing import ArrayLike

from . import programs
from .errors import BadInput, Error, Unavailable
from .files import PathLike, write_folder
from .frame import Frame, Surface, columns_of, index_of, joined
from .queries import Hit
from .wire.messages import Message, names, numbers, vectors

if TYPE_CHECKING:
    from .server import Server


@dataclass
class Status:
    # queued, running, paused, finished or failed.
    state: str
    # The newest frame that is there, if any.
    latest_frame: int | None
    particles: int
    error: str
    # What a queued session lacks, as in "memory".
    waiting_for: str


def _at(frame: int | None) -> Message:
    return {} if frame is None else {"frame": frame}


class Session:
    """As a context manager, it deletes itself at the end."""

    def __init__(self, server: Server, described: Message) -> None:
        self.id: str = described["id"]
        self.first_frame: int = described.get("first_frame", 0)
        self.last_frame: int = described.get("last_frame", 0)
        self._server = server
        self._channel = server.channel
        # As the server has it, without later edits.
        self.scene: Message = self._call("GetTake")["scene"]
        self.objects: list[str] = [each["name"] for each in self.scene["objects"]]
        # The frame that it is on its way to.
        self._target = self.last_frame
        if described["options"].get("tenure") == "HELD" or described["state"] == "PAUSED":
            self._target = described.get("latest_frame", self.first_frame)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        def delete() -> None:
            with suppress(Error):
                self.delete()

        if kind is not KeyboardInterrupt:
            return delete()
        # Ctrl-C may have come because the server does not answer.
        deleting = threading.Thread(target=delete, daemon=True)
        deleting.start()
        deleting.join(1)

    def __repr__(self) -> str:
        return f"<Session {self.id}>"

    def hold(self) -> None:
        """Ties it to this process: the server deletes it soon after that ends."""
        answers = self._channel.stream("HoldSession", {"session": self.id}, lambda: True)
        next(answers)

        def keep() -> None:
            with suppress(Error):
                for _ in answers:
                    pass

        threading.Thread(target=keep, name=f"spindrift {self.id}", daemon=True).start()

    def status(self) -> Status:
        now = self._call("GetSession")
        return Status(
            now["state"].lower(),
            now.get("latest_frame"),
            int(now.get("particles", 0)),
            now.get("error", ""),
            now.get("waiting_for", ""),
        )

    def run(self, to: int | None = None) -> None:
        """Has it simulate up to a frame, by default the last. Returns at once."""
        to = self.last_frame if to is None else to
        if not self.first_frame <= to <= self.last_frame:
            raise BadInput(f"the session's frames are {self.first_frame} to {self.last_frame}")
        if to > self._target and (latest := self.status().latest_frame) is not None:
            # Someone else may have had it go on.
            self._target = max(self._target, latest)
        if to == self.last_frame and to > self._target:
            self._call("RunSession")
        elif to > self._target:
            self._call("StepSession", frames=to - self._target, request_id=uuid.uuid4().hex)
        self._target = max(self._target, to)

    def pause(self) -> None:
        self._target = self._call("PauseSession").get("latest_frame", self.first_frame)

    def delete(self) -> None:
        self._call("DeleteSession")

    def release(self, through: int) -> None:
        """Frees the server's disk of the frames up to that one, which cannot be read again."""
        self._call("ReleaseFrames", through_frame=through)

    def frames(
        self, first: int | None = None, last: int | None = None
    ) -> Generator[Frame, None, None]:
        """Simulates as far as it must, and waits for each. An edit brings outdated frames again."""
        self.run(last)
        request: Message = {
            "session": self.id,
            "first_frame": first,
            "last_frame": last,
            "with_contacts": True,
            "with_surfaces": True,
        }
        header: Message = {}
        parts: list[Message] = []
        with closing(self._channel.stream("StreamFrames", request, lambda: True)) as stream:
            for part in stream:
                if "header" in part:
                    header, parts = part["header"], []
                else:
                    parts.append(part)
                kinds = ("chunks", "contact_chunks", "surface_chunks")
                if len(parts) == sum(header.get(kind, 0) for kind in kinds):
                    request["after"] = {key: header.get(key, 0) for key in ("frame", "revision")}
                    yield Frame(header, parts, self.objects)

    def frame(self, number: int) -> Frame:
        *_, frame = self.frames(number, number)
        return frame

    def surface(
        self,
        frame: int,
        objects: Sequence[str] | str = (),
        *,
        radius: float | None = None,
        voxel_size: float | None = None,
        smoothing: float | None = None,
        attributes: Sequence[str] = (),
    ) -> Surface:
        """The closed mesh around some objects together, by default the liquids."""
        self._await(frame)
        parts = list(
            self._channel.stream(
                "MeshParticles",
                {
                    "frame": {
                        "session": self.id,
                        "frame": frame,
                        "objects": [index_of(name, self.objects) for name in names(objects)],
                    },
                    "options": {
                        "radius": radius,
                        "voxel_size": voxel_size,
                        "smoothing": smoothing,
                        "attributes": names(attributes),
                    },
                },
            )
        )
        columns = columns_of([part["vertices"] for part in parts if "vertices" in part])
        triangles = joined((part.get("triangles", "") for part in parts), "<i4", 3)
        return Surface(columns.pop("position"), triangles, columns)

    def set(self, path: str, value: ArrayLike, frame: int | None = None) -> None:
        """Changes a live value after `frame`, by default the newest. So do the two edits below."""
        self.edit({"set": path, "to": numbers(value), **_at(frame)})

    def move(
        self, collider: str, offset: ArrayLike, frame: int | None = None, over: int = 1
    ) -> None:
        """To an offset from where its transform puts it, within `over` frames."""
        self.edit({"move": collider, "to": numbers(offset), "over": over, **_at(frame)})

    def add(
        self,
        name: str,
        positions: ArrayLike,
        velocities: ArrayLike = (),
        frame: int | None = None,
        **attributes: ArrayLike,
    ) -> None:
        """Adds particles to an object."""
        given = [{"name": key, "values": numbers(values)} for key, values in attributes.items()]
        self.edit(
            {
                "add": name,
                **_at(frame),
                "particles": {
                    "positions": vectors("positions", positions),
                    "velocities": vectors("velocities", velocities),
                    "attributes": given,
                },
            }
        )

    def edit(self, *edits: Message) -> None:
        """Any of a scene's `edits`, with every vector written out and no files."""
        self._call("EditSession", add=edits, request_id=uuid.uuid4().hex)

    def fork(
        self, frame: int | None = None, changes: Mapping[str, ArrayLike] | None = None
    ) -> Session:
        """A submitted session with the same frames up to one, and other live values after it."""
        if frame is not None:
            self._await(frame)
        edits = [{"set": path, "to": numbers(value)} for path, value in (changes or {}).items()]
        return Session(
            self._server,
            self._call("ForkSession", edits=edits, **_at(frame), request_id=uuid.uuid4().hex),
        )

    def cast(self, start: ArrayLike, end: ArrayLike, ignore: Sequence[str] = ()) -> Hit | None:
        """The first rigid body or collider along a ray. Queries see the newest frame."""
        ray = {"from": numbers(start), "to": numbers(end)}
        return next(iter(self._query("rays", ray, ignore)), None)

    def sweep(self, shape: Message, motion: ArrayLike, ignore: Sequence[str] = ()) -> Hit | None:
        """The first that a moving shape meets, such as {"sphere": {"radius": 1}}."""
        sweep = {"shape": shape, "motion": numbers(motion)}
        return next(iter(self._query("sweeps", sweep, ignore)), None)

    def overlap(self, shape: Message, margin: float = 0, ignore: Sequence[str] = ()) -> list[Hit]:
        return self._query("overlaps", {"shape": shape, "margin": margin}, ignore)

    def export(self, folder: PathLike) -> None:
        """Writes the take as a folder from which `spindrift run` gives the same bits."""
        files: dict[str, bytearray] = {}
        for piece in self._channel.stream("ExportTake", {"session": self.id}):
            files.setdefault(piece["path"], bytearray()).extend(b64decode(piece.get("data", "")))
        write_folder(folder, files)

    def write(self, *flags: str) -> None:
        """Runs `spindrift fetch`, as in write("--out", "water.####.bgeo", "--frames", "1-10")."""
        command, settings = self._server.command("fetch")
        chosen = re.search(r"\0--frames[=\0]([-\dx, ]+)", "".join(f"\0{flag}" for flag in flags))
        ends = re.findall(r"(?:-?\d+-)?(-?\d+)(?:x\d+)?", chosen[1]) if chosen else []
        self.run(max(map(int, ends), default=None))
        done = subprocess.run(
            [*command, self.id, "--progress=none", *map(str, flags)],
            text=True,
            env={**programs.environment(), **settings},
            stderr=subprocess.PIPE,
        )
        if done.returncode != 0:
            kind = {2: BadInput, 75: Unavailable}.get(done.returncode, Error)
            raise kind(done.stderr.strip().removeprefix("spindrift: "))

    def _await(self, frame: int) -> None:
        self.run(frame)
        self._channel.call(
            "StreamFrames",
            {"session": self.id, "first_frame": frame, "last_frame": frame, "headers_only": True},
        )

    def _query(self, kind: str, question: Message, ignore: Sequence[str]) -> list[Hit]:
        self._await(self.first_frame)
        answer = self._call("Query", ignore=names(ignore), **{kind: [question]})[kind][0]
        return [Hit.of(hit, self.scene) for hit in answer.get("hits", [])]

    def _call(self, method: str, **fields: Any) -> Message:
        return self._channel.call(method, {"session": self.id, **fields})
