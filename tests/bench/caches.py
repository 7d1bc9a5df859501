"""The figures of docs/performance.md for caches and surfaces."""

import hashlib
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from runs import BIN, CPU, DAM_BREAK, ROOT, run_scene, serving, verdict

BINARY = ["ply", "bgeo", "mcx", "pdc", "prt", "vtp", "vdb"]
TEXT = ["usda", "obj"]
TARGET = 0.05
SURFACE_SECONDS = 2


def measure_writing(repeats: int) -> None:
    """Whole runs differ by more than the target, so the frames are fetched from a finished run."""
    with serving() as server:
        address = ["--server", server.address]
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
            fraction = seconds / simulating
            print(f"  .{extension:5} {seconds:5.2f} s {fraction:6.1%} {size / 1e6:5.0f} MB  "
                  f"{verdict(fraction < TARGET) if extension in BINARY else ''}", flush=True)


def time_meshing(particles: Path, mesh: Path) -> tuple[float, float]:
    """Returns the seconds of the server's call, and of the whole `spindrift mesh` command."""
    with serving(http="127.0.0.1:0") as server:
        start = time.perf_counter()
        subprocess.run([BIN / "spindrift", "mesh", particles, "--out", mesh, "--progress=none",
                        "--server", server.address], check=True)
        whole = time.perf_counter() - start
        with urllib.request.urlopen(server.url + "metrics") as page:
            metrics = page.read().decode()
    return float(metrics.split('rpc_seconds_sum{method="MeshParticles"}')[1].split()[0]), whole


def measure_surfacing(repeats: int) -> None:
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        particles, mesh = Path(folder, "particles.ply"), Path(folder, "mesh.ply")
        # A splash of a million particles takes half an hour, so nine smaller ones stand in for it.
        run_scene(DAM_BREAK, [*CPU, "--frames=25", f"--out={particles}"])
        copies = ", ".join(f"{{name: n{n}, particles: {{}}, points: {{file: particles.ply}},"
                           f" transform: {{translate: [0, 0, {3 * n}]}}}}" for n in range(9))
        nine = Path(folder, "nine.yaml")
        nine.write_text(f"{{frames: 1, spacing: 0.03, objects: [{copies}]}}")
        for name, scene, spacing in (("nine dam-breaks at their end", nine, 0.03),
                                     ("a finer one at first", DAM_BREAK, 0.0144)):
            flags = [*CPU, f"--set=spacing={spacing}"]
            run = run_scene(scene, [*flags, "--frames=1", f"--out={particles}"])
            times = [time_meshing(particles, mesh) for _ in range(repeats)]
            call, whole = statistics.median_low(times)
            made = mesh.read_bytes()
            print(f"surfacing {name}: {run.particles} particles to"
                  f" {int(made.split(b'element face ')[1].split()[0])} triangles in {call:.2f} s,"
                  f" {verdict(call < SURFACE_SECONDS)}; with the files {whole:.2f} s;"
                  f" {hashlib.sha256(made).hexdigest()[:12]}")
