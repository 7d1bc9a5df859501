"""How soon things stop, what a runaway costs other sessions, and how time grows with objects."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable

from runs import BIN, CPU, DAM_BREAK, ROOT, Server, run_scene, serving, verdict

RUNAWAYS = ROOT / "tests" / "runaways"
TARGET_SECONDS = 2
COMMAND = str(BIN / "spindrift")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def seconds_until_idle(server: Server, stop: Callable[[], object]) -> float:
    start = time.perf_counter()
    stop()
    while True:
        now, before = time.perf_counter(), cpu_seconds(server.pid)
        time.sleep(0.1)
        if cpu_seconds(server.pid) - before < 0.02:
            return now - start


def call(server: Server, *words: str) -> str:
    done = subprocess.run([COMMAND, *words, "--server", server.address], check=True, text=True,
                          capture_output=True)
    return done.stdout.strip()


def start_run(scene: Path, flags: list[str]) -> subprocess.Popen[bytes]:
    job = subprocess.Popen([COMMAND, "run", scene, "--progress=none", *flags],
                           stderr=subprocess.DEVNULL)
    time.sleep(2)
    return job


def measure_stops() -> None:
    print("seconds to stop: a private run's exit at SIGTERM; a server's idling once its client is "
          "killed", flush=True)
    worst = 0.0
    for scene in sorted(RUNAWAYS.glob("*.yaml")):
        job = start_run(scene, CPU)
        start = time.perf_counter()
        job.send_signal(signal.SIGTERM)
        job.wait()
        exits = time.perf_counter() - start
        with serving() as server:
            job = start_run(scene, ["--server", server.address])
            idles = seconds_until_idle(server, job.kill)
            job.wait()
        print(f"  {scene.stem:10} {exits:5.2f} {idles:5.2f}", flush=True)
        worst = max(worst, exits, idles)
    print(f"  the target of {TARGET_SECONDS} s is {verdict(worst <= TARGET_SECONDS)}.")


def measure_neighbour(repeats: int) -> None:
    with serving() as server:
        def seconds() -> float:
            flags = ["--set", "spacing=0.06", "--server", server.address]
            return statistics.median(run_scene(DAM_BREAK, flags).stepping for _ in range(repeats))

        alone = seconds()
        runaway = call(server, "submit", str(RUNAWAYS / "kernel.yaml"))
        beside = seconds()
        idles = seconds_until_idle(server, lambda: call(server, "rm", runaway))
        print(f"a small dam break: {alone:.2f} s alone, {beside:.2f} s beside a long kernel, and "
              f"{seconds():.2f} s after its rm, which left the server idle in {idles:.2f} s")


def measure_objects() -> None:
    print("spindrift check of so many cubes of water", flush=True)
    for count in (500, 5000, 50000):
        corners = [[0.3 * (i % 40), 0.3 * (i // 1600), 0.3 * (i // 40 % 40)] for i in range(count)]
        objects = [{"name": f"o{i}", "fluid": {},
                    "shape": {"box": {"min": low, "max": [each + 0.1 for each in low]}}}
                   for i, low in enumerate(corners)]
        with tempfile.NamedTemporaryFile("w", suffix=".json") as scene:
            json.dump({"spacing": 0.05, "objects": objects}, scene)
            scene.flush()
            start = time.perf_counter()
            subprocess.run([COMMAND, "check", scene.name, *CPU], check=True, capture_output=True)
            print(f"  {count:6} {time.perf_counter() - start:6.2f} s", flush=True)


def measure_all(repeats: int) -> None:
    measure_stops()
    measure_neighbour(repeats)
    measure_objects()
