"""Grains, beside LAMMPS."""

import re
import shutil
import statistics
import subprocess
from pathlib import Path

from runs import verdict
from scenes import BENCHMARKS

TARGET = 3


def measure_column(repeats: int) -> None:
    runs = [BENCHMARKS["sand-column"].run() for _ in range(repeats)]
    seconds = statistics.median(run.seconds for run in runs)
    print(f"sand-column, its first second: {seconds:.2f} s; hash {runs[0].hash}", flush=True)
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
