"""Finds and starts Spindrift's executables on this machine."""
from __future__ import annotations

import os
import secrets
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from .errors import BadInput, Error
from .wire import discovery

# These timeouts are counted in one-second waits and not by the clock, because a farm may suspend
# this process and its server together.
_MAX_START_SECONDS = 600
_MAX_SILENT_SECONDS = 20
_MAX_EXIT_SECONDS = 7


def find(name: str, folder: str = "") -> str:
    """Finds an executable in `folder`, or else SPINDRIFT_BIN, or else PATH or near this package."""
    if folder := folder or os.environ.get("SPINDRIFT_BIN", ""):
        if found := shutil.which(name, path=folder):
            return os.path.abspath(found)
        raise BadInput(f"there is no {name} in {folder}")
    # The package is in share/spindrift/python of an installation, or client/python of a checkout.
    here = Path(__file__).parent
    places = [os.environ.get("PATH", ""), f"{here}/../../../../bin", f"{here}/../../../build/bin"]
    if found := shutil.which(name, path=os.pathsep.join(places)):
        return os.path.abspath(found)
    raise BadInput(
        f"{name} is not on PATH; install Spindrift's .deb or tarball and set"
        " SPINDRIFT_BIN to its bin folder, or name a server"
    )


def environment() -> dict[str, str]:
    """Returns the environment for a child process, without the library search variables.

    A DCC points those at its own libraries, which the child would load in place of the right ones.
    """
    return {
        name: value
        for name, value in os.environ.items()
        if name not in ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONHOME")
    }


class PrivateServer:
    """A child server that exits with this process, even after a crash.

    It requires a random token, so other users of the machine cannot call it.
    """

    def __init__(self, flags: list[str], folder: str = "") -> None:
        self._has_stopped = threading.Event()
        self.token = secrets.token_hex(24)
        with tempfile.NamedTemporaryFile("w") as tokens:
            tokens.write(f"{self.token} local admin\n")
            tokens.flush()
            self._process = subprocess.Popen(
                [
                    find("spindrift-server", folder),
                    "--private",
                    "--http=127.0.0.1:0",
                    f"--tokens={tokens.name}",
                    *flags,
                ],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment(),
            )
            assert self._process.stdout is not None
            with self._process.stdout as output:
                seconds = range(_MAX_START_SECONDS)
                if not any(select.select([output], [], [], 1)[0] for _ in seconds):
                    self._process.kill()
                line = output.readline().decode(errors="replace").strip()
        self.address = line.removeprefix("listening on ")
        if self.address == line:
            self.stop()
            kind = BadInput if self._process.returncode == 2 else Error
            raise kind(line.removeprefix("error ") or "spindrift-server ended before it was ready")
        threading.Thread(target=self._watchdog, name="spindrift server", daemon=True).start()

    def stop(self) -> None:
        self._has_stopped.set()
        assert self._process.stdin is not None
        self._process.stdin.close()
        # A suspended server must be resumed so that it can remove its files.
        self._process.send_signal(signal.SIGCONT)
        try:
            self._process.wait(_MAX_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _watchdog(self) -> None:
        """Kills a server that has frozen, so that its calls fail instead of waiting for ever."""
        silent = 0
        while silent < _MAX_SILENT_SECONDS:
            if self._has_stopped.wait(0 if silent else 1):
                return
            try:
                with socket.socket(socket.AF_UNIX) as sock:
                    sock.settimeout(1)
                    sock.connect(self.address.removeprefix("unix:"))
                    discovery.http_address(sock, self.token)
                silent = 0
            except (socket.timeout, BlockingIOError):
                silent += 1
            except OSError:
                return
        self._process.kill()
