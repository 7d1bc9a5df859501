"""What ptxas reports of each kernel. It needs nvcc, and no GPU."""

import re
import shutil
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runs import ROOT

REPORT = re.compile(
    r"entry function '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores.*?"
    r"Used (\d+) registers",
    re.DOTALL,
)
FLAGS = (
    "-x cu -std=c++20 -O2 --fmad=false -arch=compute_75 -code=sm_90 -cubin --resource-usage"
    " -o /dev/null"
)


def _report(source: Path) -> list[tuple[int, int, int, str]]:
    command = ["nvcc", *FLAGS.split(), f"-I{ROOT}", f"-I{ROOT}/cmake/include", str(source)]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    rows = []
    for symbol, stack, spilled, registers in REPORT.findall(said):
        name = subprocess.check_output(["c++filt", symbol], text=True).replace("spindrift::", "")
        rows.append(
            (int(registers), int(spilled), int(stack), name.partition("<")[2].split(">(")[0])
        )
    return rows


def measure_registers() -> None:
    if shutil.which("nvcc") is None:
        print("For the kernels' registers, install nvcc.")
        return
    print("each kernel for sm_90: registers, and bytes of spills and of stack", flush=True)
    with ThreadPoolExecutor(2) as pool:
        rows = sorted(sum(pool.map(_report, ROOT.glob("gpu/**/*kernels.cc")), []), reverse=True)
    for registers, spilled, stack, name in rows:
        print(f"  {name:36} {registers:4} {spilled:5} {stack:6}")
    print(
        f"{len(rows)} kernels; the median has {statistics.median(row[0] for row in rows):.0f}"
        f" registers, and {sum(row[1] > 0 for row in rows)} spill"
    )
