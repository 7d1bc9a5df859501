"""Grains, beside LAMMPS."""

import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy
from runs import CPU, Run, run_scene, verdict
from scenes import BENCHMARKS

TARGET = 3
DIAMETER = 0.008
MAX_OVERLAP = 0.02
COLUMN = BENCHMARKS["sand-column"]
SETTINGS: dict[str, list[str]] = {"as it is": [], "stiffer": ["solver.substeps=300"]}


def _overlap(frame: Path) -> float:
    """Returns the 99th percentile of the overlaps, as a fraction of a diameter."""
    lines = frame.read_text().splitlines()
    grains = numpy.array([line.split()[1:4] for line in lines if line.startswith("v ")], float)
    grains = grains[grains[:, 0].argsort()]
    ahead = numpy.searchsorted(grains[:, 0], grains[:, 0] + DIAMETER)
    distances = numpy.concatenate(
        [numpy.linalg.norm(grains[i:end][1:] - grains[i], axis=1) for i, end in enumerate(ahead)]
    )
    return float(numpy.percentile(1 - distances[distances < DIAMETER] / DIAMETER, 99))


def _time_lammps() -> float:
    command = "mpirun --allow-run-as-root --oversubscribe -n 2 lmp -log none -in".split()
    said = subprocess.check_output(
        [*command, str(Path(__file__).with_name("sand-column.lmp"))], text=True
    )
    return float(re.findall(r"Loop time of ([\d.]+)", said)[0])


def _measure_overlaps(settings: list[str]) -> list[float]:
    """Starts at the third frame, by which the overlaps from jittered seeding have resolved."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [*CPU, "--frames=3-25", f"--out={folder}/##.obj"]
        run_scene(COLUMN.path, [*flags, *(f"--set={setting}" for setting in settings)])
        return [_overlap(frame) for frame in sorted(Path(folder).glob("*.obj"))]


def measure_column(repeats: int) -> None:
    has_peer = shutil.which("lmp") is not None
    theirs = []
    runs: dict[str, list[Run]] = {name: [] for name in SETTINGS}
    for _ in range(repeats):
        theirs += [_time_lammps()] if has_peer else []
        for name, settings in SETTINGS.items():
            runs[name].append(COLUMN.run(*settings))
    print("sand-column, its first second")
    if has_peer:
        print(f"  LAMMPS on two ranks: {statistics.median(theirs):.1f} s")
    else:
        print("  For the ratio to LAMMPS, install Debian's lammps.")
    for name, own in runs.items():
        seconds = statistics.median(run.seconds for run in own)
        overlaps = _measure_overlaps(SETTINGS[name])
        print(
            f"  {name}: {seconds:.2f} s; hash {own[0].hash}; 99% of overlaps are under"
            f" {max(overlaps):.1%} in the worst frame, and {overlaps[-1]:.1%} in the last"
        )
        if has_peer and max(overlaps) < MAX_OVERLAP:
            ratio = statistics.median(theirs) / seconds
            print(f"    {ratio:.1f} times as fast; the target of {TARGET} is",
                  f"{verdict(ratio >= TARGET)}.")
