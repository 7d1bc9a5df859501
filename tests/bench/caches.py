"""The figures of docs/performance.md for caches and surfaces."""

import hashlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from runs import BIN, CPU, DAM_BREAK, ROOT, run_scene, verdict

BINARY = ["ply", "bgeo", "mcx", "pdc", "prt", "vtp", "vdb"]
TEXT = ["usda", "obj"]
TARGET = 0.05
SURFACE_SECONDS = 2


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


def measure_surfacing(repeats: int) -> None:
    """The whole of `spindrift mesh`, from its start to its file."""
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        particles, mesh = Path(folder, "particles.ply"), Path(folder, "mesh.ply")
        # A million take ten minutes to splash, so the splash is nine of a smaller one.
        run_scene(DAM_BREAK, [*CPU, "--set=frames=30", "--frames=30", "--out", str(particles)])
        copies = ", ".join(f"{{name: n{n}, particles: {{}}, points: {{file: particles.ply}},"
                           f" transform: {{translate: [0, 0, {3 * n}]}}}}" for n in range(9))
        scene = Path(folder, "nine.yaml")
        scene.write_text(f"{{frames: 1, spacing: 0.03, objects: [{copies}]}}")
        for name, source, flags in (("nine dam-breaks at frame 30", scene, []),
                                    ("a finer one at first", DAM_BREAK, ["--set=spacing=0.0144"])):
            run = run_scene(source, [*CPU, *flags, "--frames=1", f"--out={particles}"])
            times = []
            for _ in range(repeats):
                start = time.perf_counter()
                subprocess.run([BIN / "spindrift", "mesh", particles, "--out", mesh, *CPU,
                                "--progress=none"], check=True)
                times.append(time.perf_counter() - start)
            made, seconds = mesh.read_bytes(), statistics.median(times)
            print(f"surfacing {name}: {run.particles} particles,"
                  f" {int(made.split(b'element face ')[1].split()[0])} triangles, {seconds:.2f} s,"
                  f" {hashlib.sha256(made).hexdigest()[:12]}  {verdict(seconds < SURFACE_SECONDS)}")
