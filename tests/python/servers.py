"""Starts real servers for the Python tests, and runs `spindrift` to get reference hashes."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

BIN = Path(os.environ["BIN"])
ROOT = Path(__file__).resolve().parents[2]


class NamedServer:
    """A server on the loopback interface. After a restart it listens on the same ports."""

    def __init__(self, *flags: str) -> None:
        self.flags = flags
        self.address = self.http = "127.0.0.1:0"
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            [
                str(BIN / "spindrift-server"),
                f"--listen={self.address}",
                "--log-level=error",
                *([] if "--http=off" in self.flags else [f"--http={self.http}"]),
                *self.flags,
            ],
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self.process.stdout is not None
        self.address = self.process.stdout.readline().split()[-1]
        if "--http=off" not in self.flags:
            self.url = self.process.stdout.readline().split()[-1]
            self.http = self.url.split("/")[2]

    def stop(self) -> None:
        with self.process:
            self.process.kill()


def hashes_by_command(scene: Path, *flags: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        subprocess.run(
            [str(BIN / "spindrift"), "run", scene, "--progress=none", f"--stats={stats}", *flags],
            check=True,
            cwd=folder,
        )
        return [frame["hash"] for frame in json.loads(stats.read_bytes())["frames"]]
