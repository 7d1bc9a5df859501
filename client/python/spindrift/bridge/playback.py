"""Simulates a shot on a thread of its own, and hands a host its frames."""
from __future__ import annotations

import hashlib
import shutil
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any

from ..errors import BadInput, Cancelled, Error
from ..files import PathLike
from ..scene import Scene
from ..server import Server
from .frame_folder import FrameFolder
from .results import Geometry, Results
from .shot import Shot


def bake_name(shot: Shot, liquids_as_points: bool = False) -> str:
    """Of the folder for this shot's bake."""
    digest = hashlib.sha256(repr((shot.space, shot.smoothing, liquids_as_points)).encode())
    for data in shot.scene().bundle().files.values():
        digest.update(data)
    return digest.hexdigest()[:12]


class Playback:
    """One preview or bake. Only `at(exact=True)` and `wait` block."""

    def __init__(self, folder: FrameFolder) -> None:
        self.folder = folder
        # Why it stopped short, if it did.
        self.error = ""
        self._changed = threading.Condition()
        self._is_running = self._is_cancelled = self._is_preview = False
        self._server: Server | None = None
        self._latest = folder.first_frame - 1
        while self._latest < folder.last_frame and folder.has(self._latest + 1):
            self._latest += 1

    @classmethod
    def open(cls, folder: PathLike) -> Playback:
        """Of a bake, with no server."""
        return cls(FrameFolder(Path(folder)))

    @classmethod
    def start(
        cls,
        shot: Shot,
        bakes: PathLike | None = None,
        liquids_as_points: bool = False,
        **connection: Any,
    ) -> Playback:
        """A preview, which goes with this object; or a bake, in a folder of its own under `bakes`.

        A bake never overwrites another, and one that is there whole is only opened. `connection`
        is for spindrift.connect.
        """
        scene = shot.scene()
        if bakes:
            path = Path(bakes) / bake_name(shot, liquids_as_points)
        else:
            path = Path(tempfile.mkdtemp(prefix="spindrift-"))
        playback = cls(FrameFolder.create(path, shot.first_frame, shot.last_frame))
        playback._is_preview = not bakes
        if not bakes:
            weakref.finalize(playback, shutil.rmtree, path, ignore_errors=True)
        if not playback.is_whole:
            # What is there is computed again in any case, and may be another release's.
            playback.folder.clear()
            playback._latest = shot.first_frame - 1
            playback._is_running = True
            threading.Thread(
                target=playback._work,
                args=(shot, scene, liquids_as_points, connection),
                name="spindrift",
                daemon=True,
            ).start()
        return playback

    @property
    def is_running(self) -> bool:
        return self._is_running

    @property
    def is_whole(self) -> bool:
        return self._latest == self.folder.last_frame

    @property
    def is_whole_bake(self) -> bool:
        """Only such a one may take the place of the bake that a host's file names."""
        return self.is_whole and not self._is_preview

    def describe(self) -> str:
        first, last = self.folder.first_frame, self.folder.last_frame
        done = f"{self._latest - first + 1} of {last - first + 1} frames"
        if self._is_running:
            return f"Simulating: {done}"
        return self.error or (
            f"Frames {first} to {last}" if self.is_whole else f"Stopped after {done}"
        )

    def nearest(self, frame: int) -> int | None:
        """The frame that a preview shows in place of one that is not there."""
        first = self.folder.first_frame
        return max(min(frame, self._latest), first) if self._latest >= first else None

    def at(self, frame: int, exact: bool) -> dict[str, Geometry]:
        """By the objects' names. Beyond its range, the shot is held.

        With `exact` it waits for the frame, and raises if that will not come. Without, it gives the
        nearest that is there, or nothing.
        """
        frame = max(min(frame, self.folder.last_frame), self.folder.first_frame)
        if not exact:
            shown = self.nearest(frame)
            return {} if shown is None else self.folder.read(shown)
        with self._changed:
            self._changed.wait_for(lambda: self._latest >= frame or not self._is_running)
        if not self.folder.has(frame):
            raise BadInput(f"frame {frame} is not there. {self.describe()}")
        return self.folder.read(frame)

    def wait(self) -> None:
        """Until it has stopped. Raises unless every frame is there."""
        with self._changed:
            self._changed.wait_for(lambda: not self._is_running)
        if not self.is_whole:
            raise Error(self.describe())

    def cancel(self) -> None:
        """Returns at once. The frames so far stay."""
        with self._changed:
            self._is_cancelled = True
            if self._server:
                self._server.channel.close()

    def _work(self, shot: Shot, scene: Scene, liquids_as_points: bool, connection: Any) -> None:
        try:
            with Server(**connection) as server:
                with self._changed:
                    self._server = server
                if not self._is_cancelled:
                    self._simulate(server, shot, scene, liquids_as_points)
        except Cancelled:
            pass
        except (Error, OSError) as error:
            self.error = str(error)
        finally:
            with self._changed:
                self._is_running = False
                self._changed.notify_all()

    def _simulate(self, server: Server, shot: Shot, scene: Scene, liquids_as_points: bool) -> None:
        # An editable session goes ahead of the farm's work, as a preview should.
        with server.create(scene, self._is_preview, checkpoint_every_frames=0) as session:
            results = Results(shot, session, liquids_as_points)
            for frame in session.frames():
                self.folder.write(frame.number, results.of(frame))
                session.release(frame.number)
                with self._changed:
                    self._latest = frame.number
                    self._changed.notify_all()
