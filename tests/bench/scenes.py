"""Whole scenes: beside another build, at ten times their size, and what a step asks of a host."""

import json
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from runs import BIN, CPU, ROOT, Run, run_scene, verdict

GROWTH_TARGET = 1.25
FIRST_FRAME_TARGET = 0.3


@dataclass
class Benchmark:
    example: str
    # Overrides: for the benchmark itself; for its first moments; and to make it larger or smaller.
    whole: list[str]
    brief: list[str]
    tenfold: list[str]
    small: list[str]

    @property
    def path(self) -> Path:
        return ROOT / "examples" / f"{self.example}.yaml"

    def run(self, *more: str, programs: Path = BIN) -> Run:
        flags = [f"--set={setting}" for setting in (*self.whole, *more)]
        return run_scene(self.path, [*CPU, *flags], programs)


def _dam_break(*whole: str) -> Benchmark:
    wider = [
        f"{path}.shape.box.max=[{length}, {height}, 15]"
        for path, length, height in (("objects.water", 1, 2), ("colliders.tank", 4, 3))
    ]
    # Both sizes take the same steps.
    brief = ["fps=50", "frames=3", "solver.max_step=0.002"]
    return Benchmark("dam-break", list(whole), brief, wider, ["spacing=0.125"])


BENCHMARKS = {
    "dam-break": _dam_break(),
    "dfsph": _dam_break("solver.fluid=dfsph", "fps=10", "frames=4"),
    "wcsph": _dam_break("solver.fluid=wcsph", "fps=10", "frames=2"),
    "pbf": _dam_break("solver.fluid=pbf", "solver.max_step=0.002", "fps=10", "frames=4"),
    "sand-column": Benchmark(
        "sand-column",
        ["frames=25"],
        ["frames=4"],
        ["objects.sand.copies={count: [5, 1, 2], step: [1, 0, 1]}"],
        ["spacing=0.025"],
    ),
    "cloth-drape": Benchmark(
        "cloth-drape",
        [],
        ["frames=10"],
        ["objects.sheet.copies={count: [5, 1, 2], step: [3, 0, 3]}"],
        ["spacing=0.1"],
    ),
    "box-pile": Benchmark(
        "box-pile",
        [],
        ["frames=61"],
        ["objects.crates.copies.count=[100, 10, 40]"],
        ["objects.crates.copies.count=[3, 10, 3]"],
    ),
    "quads": Benchmark(
        "quads",
        [],
        ["frames=25"],
        ["objects.tiles.copies.count=[160, 16, 1]", "colliders.bin.shape.box.max=[45.2, 6, 1]"],
        ["objects.tiles.copies.count=[4, 4, 1]"],
    ),
}


def _median(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[(len(runs) - 1) // 2]


def _kernel_seconds(run: Run) -> dict[str, float]:
    return {kernel["name"]: kernel["seconds"] for kernel in run.kernels}


def measure_scenes(names: list[str], repeats: int, other: Path | None) -> None:
    """Another build's runs alternate with this one's, so that drift in speed affects both."""
    for name in names:
        builds = [BIN, other] if other else [BIN]
        pairs = [[BENCHMARKS[name].run(programs=each) for each in builds] for _ in range(repeats)]
        ours, *others = (_median(list(runs)) for runs in zip(*pairs))
        print(f"{name:12} {ours.seconds:6.2f} s, {ours.total('steps')} steps, hash {ours.hash}")
        mine = _kernel_seconds(ours)
        if not others:
            print(
                "    "
                + ", ".join(
                    f"{label} {mine[label] / ours.seconds:.0%}"
                    for label in sorted(mine, key=lambda it: -mine[it])[:6]
                )
            )
        for theirs in others:
            bits = "the same bits" if theirs.hash == ours.hash else f"OTHER BITS, {theirs.hash}"
            print(
                f"  the other {theirs.seconds:6.2f} s, {theirs.total('steps')} steps, {bits};"
                f" this build is {theirs.seconds / ours.seconds:.2f} times as fast"
            )
            before = _kernel_seconds(theirs)
            changes = {
                label: mine.get(label, 0) - before.get(label, 0) for label in {*mine, *before}
            }
            for label in sorted(changes, key=lambda it: -abs(changes[it]))[:4]:
                print(
                    f"    {label:28} {before.get(label, 0):6.2f} s to {mine.get(label, 0):6.2f} s"
                )


def measure_growth(names: list[str], repeats: int) -> None:
    print("a particle's step in the first moments, as it is and among ten times as many")
    for name in names:
        each = BENCHMARKS[name]
        pairs = [
            (each.run(*each.brief), each.run(*each.brief, *each.tenfold)) for _ in range(repeats)
        ]
        # The fastest run counts, since the small ones are too short to average out noise.
        runs = [min(own, key=attrgetter("stepping")) for own in zip(*pairs)]
        usual, large = (run.stepping / run.total("steps") / run.particles * 1e9 for run in runs)
        print(
            f"  {name:12} {usual:6.0f} ns of {runs[0].particles},"
            f" {large:6.0f} ns of {runs[1].particles}: {large / usual:.2f},"
            f" {verdict(large / usual <= GROWTH_TARGET)}; hash {runs[1].hash}",
            flush=True,
        )


def measure_steps(names: list[str]) -> None:
    print("the steps that allocate on the cpu, in a second of each scene made small")
    for name in names:
        each = BENCHMARKS[name]
        counts = json.loads(
            subprocess.check_output(
                [str(BIN / "step_bench"), str(each.path), "8", *each.whole, *each.small, "fps=24"]
            )
        )
        print(f"  {name:12} {counts['allocating']} of {counts['steps']}", flush=True)


def measure_first_frame(repeats: int) -> None:
    times = []
    for _ in range(2 * repeats + 1):
        with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
            start = time.time()
            run_scene(
                ROOT / "examples" / "still-water.yaml",
                [*CPU, "--frames=1", f"--out={folder}/a.ply"],
            )
            times.append(Path(folder, "a.ply").stat().st_ctime - start)
    seconds = statistics.median(times)
    print(
        f"still-water's first frame is on disk after {seconds:.2f} s,"
        f" {verdict(seconds < FIRST_FRAME_TARGET)}"
    )
