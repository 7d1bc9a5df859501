"""Keeps each scene's results in step with its current frame, without blocking the interface."""
from __future__ import annotations

import os
import sys
import time
from dataclasses import dataclass
from typing import Any, Callable, Generator

import bpy
from bpy.app import handlers

from ...bridge import Playback, Shot
from ...errors import Error
from . import display, sampling

_TICK_SECONDS = 0.1
OUTDATED = "The scene has changed since its bake"


@dataclass
class State:
    # Either of these identifies the Blender scene. Both are kept, because a rename changes the name
    # and an undo may change the address.
    name: str
    address: int
    playback: Playback | None = None
    # A generator that samples the scene a few frames per tick, before the playback starts.
    reading: Generator[None, None, None] | None = None
    message: str = ""
    shown: int | None = None
    is_rendering: bool = False
    was_busy: bool = False
    # Whether the playback is a bake that the scene's `baked` property does not refer to yet.
    is_baking: bool = False

    @property
    def is_busy(self) -> bool:
        return bool(self.reading or self.playback and self.playback.is_running)

    def describe(self) -> str:
        return self.message or (self.playback.describe() if self.playback else "")

    def cancel(self) -> None:
        if self.reading:
            self.reading.close()
            self.reading, self.message = None, "Cancelled"
        if self.playback:
            self.playback.cancel()


_states: list[State] = []


def state_of(scene: Any) -> State:
    name, address = scene.name, scene.original.as_pointer()
    for state in _states:
        if state.name == name or state.address == address:
            state.name, state.address = name, address
            return state
    _states.append(state := State(name, address))
    open_bake(scene)
    return state


def open_bake(scene: Any) -> None:
    state = state_of(scene)
    state.cancel()
    state.playback, state.shown, state.message = None, None, ""
    try:
        if scene.spindrift.baked:
            state.playback = Playback.open(bpy.path.abspath(scene.spindrift.baked))
    except Error as error:
        state.message = str(error)


def record_bake(scene: Any) -> None:
    """Stores the bake's folder in the scene's `baked` property once the bake is complete."""
    state, settings = state_of(scene), scene.spindrift
    if state.is_baking and state.playback and state.playback.is_complete_bake:
        folder = str(state.playback.folder.path)
        settings.baked = bpy.path.relpath(folder) if settings.bakes.startswith("//") else folder
        state.is_baking = settings.is_bake_outdated = False


def sample_scene(scene: Any, use: Callable[[Shot], None], waits: bool) -> None:
    """Samples the scene and calls `use` with the shot: at once if `waits`, or else from `tick`."""
    state, shot = state_of(scene), sampling.shot_of(scene)
    state.cancel()

    def read() -> Generator[None, None, None]:
        for frame in sampling.sample(scene, shot):
            state.message = f"Reading frame {frame}"
            yield
        state.message = ""
        use(shot)

    state.reading = read()
    if waits:
        _continue_reading(state, float("inf"))


def _continue_reading(state: State, seconds: float) -> None:
    end = time.monotonic() + seconds
    try:
        for _ in state.reading or ():
            if time.monotonic() > end:
                return
    except (Error, OSError, ReferenceError) as error:
        state.reading, state.message = None, str(error)
        raise Error(state.message) from None
    state.reading = None


def refresh(scene: Any, exact: bool) -> None:
    state = state_of(scene)
    if state.playback is None or state.reading:
        return
    if exact or state.playback.nearest(scene.frame_current) != state.shown:
        shown = state.playback.nearest(scene.frame_current)
        display.show(scene, state.playback.at(scene.frame_current, exact))
        state.shown = state.playback.nearest(scene.frame_current) if exact else shown


def tick() -> float:
    """The timer callback that samples and displays frames. Returns the seconds until its next call.
    """
    scene = bpy.context.scene
    state = state_of(scene)
    try:
        if not state.is_rendering:
            _continue_reading(state, _TICK_SECONDS / 2)
            record_bake(scene)
            refresh(scene, exact=False)
    except Error as error:
        state.message = str(error)
    if state.is_busy or state.was_busy:
        for window in bpy.context.window_manager.windows:
            for area in window.screen.areas:
                area.tag_redraw()
    state.was_busy = state.is_busy
    return 0.01 if state.reading else _TICK_SECONDS


def _on_frame(scene: Any, *_: Any) -> None:
    # Subframes need no update, because a renderer takes the motion from the velocities.
    if scene.frame_subframe != 0:
        return
    state = state_of(scene)
    try:
        if state.is_rendering and state.playback is None and scene.spindrift.baked:
            raise Error(state.message)
        refresh(scene, exact=state.is_rendering)
    except Error as error:
        state.message = str(error)
        print(f"Error: Spindrift: {error}", file=sys.stderr)
        if state.is_rendering and bpy.app.background:
            # A handler cannot fail a render, so exiting is the only way to stop a farm from
            # accepting a bad image.
            sys.stderr.flush()
            os._exit(1)
        # An image without the results is less misleading than one with another frame's.
        display.clear_results(scene)
        state.shown = None


def _on_render_start(scene: Any, *_: Any) -> None:
    state = state_of(scene)
    state.is_rendering = True
    if scene.spindrift.is_bake_outdated and state.playback and state.playback.is_complete_bake:
        print(f"Warning: Spindrift: {OUTDATED}", file=sys.stderr)


def _on_render_end(scene: Any, *_: Any) -> None:
    state_of(scene).is_rendering = False


def _on_undo(*_: Any) -> None:
    for state in _states:
        state.shown = None


def _on_load(*_: Any) -> None:
    while _states:
        _states.pop().cancel()


_HANDLERS: dict[str, Callable[..., None]] = {
    "frame_change_pre": _on_frame,
    "render_init": _on_render_start,
    "render_cancel": _on_render_end,
    "render_complete": _on_render_end,
    "undo_post": _on_undo,
    "load_pre": _on_load,
}


def attach() -> None:
    for event, handler in _HANDLERS.items():
        getattr(handlers, event).append(handlers.persistent(handler))
    bpy.app.timers.register(tick, persistent=True)


def detach() -> None:
    _on_load()
    for event, handler in _HANDLERS.items():
        getattr(handlers, event).remove(handler)
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
