"""The figures of docs/performance.md for writing caches."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from runs import BIN, CPU, DAM_BREAK, ROOT, verdict

BINARY = ["ply", "bgeo", "mcx", "pdc", "prt", "vtp", "vdb"]
TEXT = ["usda", "obj"]
TARGET = 0.05


def measure_writing(repeats: int) -> None:
    """Whole runs differ by more than the target, so the frames are fetched from a finished one."""
    command = [str(BIN / "spindrift-server"), "--listen", "127.0.0.1:0", "--http=off",
               "--log-level=error", *CPU]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = ["--server", server.stdout.readline().split()[-1]]
            session = subprocess.check_output([str(BIN / "spindrift"), "submit", str(DAM_BREAK),
                                               *address], text=True).split()[0]

            def fetch(extension: str = "") -> tuple[float, int]:
                with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
                    name = "a" if extension in ("mcx", "pdc") else "a.#"
                    out = ["--out", f"{folder}/{name}.{extension}"] if extension else []
                    start = time.perf_counter()
                    subprocess.run([str(BIN / "spindrift"), "fetch", session, "--progress", "none",
                                    *address, *out], check=True)
                    return (time.perf_counter() - start,
                            sum(file.stat().st_size for file in Path(folder).iterdir()))

            simulating = fetch()[0]
            print(f"dam-break takes {simulating:.1f} s; fetching and writing all its frames takes")
            for extension in BINARY + TEXT:
                seconds, size = statistics.median_low(fetch(extension) for _ in range(repeats))
                share = seconds / simulating
                print(f"  .{extension:5} {seconds:5.2f} s {share:6.1%} {size / 1e6:5.0f} MB  "
                      f"{verdict(share < TARGET) if extension in BINARY else ''}", flush=True)
        finally:
            server.terminate()
