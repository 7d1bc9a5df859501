"""The host's work for a session on a GPU, as counts and host times under emulation."""

import json
import subprocess
from typing import Any

from runs import BIN, ROOT, verdict

FRAME_TARGET_MS = 20
# The example, its GPUs and its frames, and the limits on a step's calls and waits.
STEPS: list[tuple[str, int, int, int | None, int | None]] = [
    ("dam-break", 1, 3, 150, None),
    ("dam-break", 8, 3, None, None),
    ("cloth-drape", 1, 3, 120, None),
    ("box-pile", 1, 30, None, 6),
]


def _run(mode: str, gpus: int, example: str, count: int, *overrides: str) -> Any:
    scene = ROOT / "examples" / f"{example}.yaml"
    command = [str(BIN / "emulated_bench"), mode, str(gpus), str(scene), str(count), *overrides]
    return json.loads(subprocess.check_output(command))


def _beside(value: float, limit: int | None) -> str:
    target = "" if limit is None else f" (at most {limit}: {verdict(value <= limit)})"
    return f"{value:.2f}{target}"


def measure_host_work(repeats: int) -> None:
    if not (BIN / "emulated_bench").exists():
        print("For what a GPU asks of the host, install nvcc.")
        return
    print("a step on emulated GPUs, with its part of the frame's snapshot", flush=True)
    for example, gpus, frames, calls, waits in STEPS:
        counts = _run("steps", gpus, example, frames)
        print(
            f"  {example:12} on {gpus}: {counts['kernels']} kernels,"
            f" calls {_beside(counts['calls'], calls)}, waits {_beside(counts['waits'], waits)},"
            f" {counts['host_waits']} of them the host's",
            flush=True,
        )
    frame = _run("frame", 1, "dam-break", 2 * repeats, "spacing=0.0144")
    serial = frame["snapshot_ms"] + frame["header_ms"] + frame["write_ms"]
    print(
        f"a frame of {frame['particles']:,} particles, in ms: the snapshot {frame['snapshot_ms']},"
        f" the header {frame['header_ms']}, the file {frame['file_ms']}, of which writing"
        f" {frame['write_ms']}; all but the parallel encoding, {_beside(serial, FRAME_TARGET_MS)}"
    )
