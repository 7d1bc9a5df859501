"""Spindrift's own programs on this machine."""
from __future__ import annotations

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

from .errors import BadInput, Error


def find(name: str, folder: str = "") -> str:
    """In `folder`, or else in SPINDRIFT_BIN, or else on PATH or beside this package."""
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
    """A DCC points these at its own libraries, which would take the place of the program's."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONHOME")
    }


class PrivateServer:
    """It ends with this process, however that ends. Other users of the machine lack its token."""

    def __init__(self, flags: list[str], folder: str = "") -> None:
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
                line = output.readline().decode(errors="replace").strip()
        self.address = line.removeprefix("listening on ")
        if self.address == line:
            self.stop()
            kind = BadInput if self._process.returncode == 2 else Error
            raise kind(line.removeprefix("error ") or "spindrift-server ended before it was ready")

    def stop(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._process.wait()
