"""Grains, beside LAMMPS."""

import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy
from runs import CPU, run_scene, verdict
from scenes import BENCHMARKS

TARGET = 3
DIAMETER = 0.008


def _overlap(frame: Path) -> float:
    """The share of a diameter that 99% of the overlaps are under."""
    lines = frame.read_text().splitlines()
    grains = numpy.array([line.split()[1:4] for line in lines if line.startswith("v ")], float)
    grains = grains[grains[:, 0].argsort()]
    ahead = numpy.searchsorted(grains[:, 0], grains[:, 0] + DIAMETER)
    distances = numpy.concatenate(
        [numpy.linalg.norm(grains[i:end][1:] - grains[i], axis=1) for i, end in enumerate(ahead)]
    )
    return float(numpy.percentile(1 - distances[distances < DIAMETER] / DIAMETER, 99))


def measure_column(repeats: int) -> None:
    runs = [BENCHMARKS["sand-column"].run() for _ in range(repeats)]
    seconds = statistics.median(run.seconds for run in runs)
    print(f"sand-column, its first second: {seconds:.2f} s; hash {runs[0].hash}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        flags = [*CPU, "--frames=2-25", f"--out={folder}/##.obj"]
        run_scene(BENCHMARKS["sand-column"].path, flags)
        overlaps = sorted(map(_overlap, Path(folder).glob("*.obj")))
    print(
        f"  99% of overlaps are under {overlaps[-1]:.1%} of a diameter in the worst frame, and"
        f" {statistics.median(overlaps):.1%} in the median one"
    )
    if shutil.which("lmp") is None:
        print("  For the ratio to LAMMPS, install Debian's lammps.")
        return
    said = subprocess.check_output(
        [
            "mpirun",
            "--allow-run-as-root",
            "--oversubscribe",
            "-n",
            "2",
            "lmp",
            "-log",
            "none",
            "-in",
            str(Path(__file__).with_name("sand-column.lmp")),
        ],
        text=True,
    )
    theirs = float(re.findall(r"Loop time of ([\d.]+)", said)[0])
    print(
        f"  LAMMPS on two ranks: {theirs:.1f} s. We are {theirs / seconds:.1f} times as fast;"
        f" the target of {TARGET} is {verdict(theirs / seconds >= TARGET)}."
    )
