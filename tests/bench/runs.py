"""Runs of the command, with their statistics."""

import json
import re
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "build" / "bin"
DAM_BREAK = ROOT / "examples" / "dam-break.yaml"
CPU = ["--devices", "cpu", "--threads", "2"]


@dataclass
class Run:
    seconds: float
    frames: list[dict[str, Any]]
    kernels: list[dict[str, Any]]
    report: dict[str, Any]

    @property
    def particles(self) -> int:
        return int(self.frames[-1]["particles"])

    @property
    def stepping(self) -> float:
        return sum(float(frame["seconds"]) for frame in self.frames)

    @property
    def hash(self) -> str:
        return str(self.frames[-1]["hash"])

    def total(self, key: str) -> int:
        return sum(int(frame[key]) for frame in self.frames)


def run_scene(scene: Path, flags: list[str], programs: Path = BIN) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder) / "stats.json"
        start = time.perf_counter()
        subprocess.run([programs / "spindrift", "run", scene, "--progress", "none",
                        "--stats", stats, *flags], check=True)
        seconds = time.perf_counter() - start
        report = json.loads(stats.read_text())
    return Run(seconds, report["frames"], report["kernels"], report)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


@dataclass
class Server:
    pid: int
    address: str
    url: str


@contextmanager
def serving(http: str = "off") -> Iterator[Server]:
    command = [str(BIN / "spindrift-server"), "--listen=127.0.0.1:0", f"--http={http}",
               "--log-level=error", *CPU]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = server.stdout.readline().split()[-1]
            yield Server(server.pid, address, server.stdout.readline().split()[-1])
        finally:
            server.terminate()


def peak_of(pid: int) -> int:
    """Returns a process's peak resident bytes."""
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert peak is not None
    return int(peak[1]) * 1024


def run_with_peak(scene: Path, flags: list[str]) -> tuple[Run, int]:
    """Runs the scene on a fresh server, and also returns that server's peak resident bytes."""
    with serving() as server:
        return run_scene(scene, ["--server", server.address, *flags]), peak_of(server.pid)


class StoredBytes:
    """Watches the total size of a process's unnamed files, in which a server keeps snapshots."""

    def __init__(self, pid: int) -> None:
        self.peak = 0
        self._descriptors = Path(f"/proc/{pid}/fd")
        self._done = threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self) -> "StoredBytes":
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._watcher.join()

    def _watch(self) -> None:
        while not self._done.wait(0.005):
            with suppress(FileNotFoundError):
                files = [descriptor.stat() for descriptor in self._descriptors.iterdir()]
                self.peak = max(self.peak, sum(it.st_size for it in files if it.st_nlink == 0))
