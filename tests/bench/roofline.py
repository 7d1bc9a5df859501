"""Each kernel alone, against what one thread of the machine can do."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from runs import BIN, CPU, DAM_BREAK, ROOT, run_scene, verdict

TARGET = 0.5
# Each row is an example, the frames to run before the measured one, overrides and a mode. A kernel
# is measured in the first scene that launches it.
SCENES = [
    ("dam-break", 12),
    ("sand-column", 4),
    ("cloth-drape", 16),
    ("box-pile", 60),
    ("quads", 40),
    ("dam-break", 4, "spacing=0.05", "solver.fluid=dfsph"),
    ("dam-break", 4, "spacing=0.05", "solver.fluid=wcsph"),
    ("dam-break", 4, "spacing=0.05", "solver.fluid=pbf"),
    ("sparks", 24),
    ("jelly", 12),
    ("harbour", 12),
    ("breakers", 12),
    ("flock", 12),
    ("machine", 24),
    ("floating-rigid", 4),
    ("flag", 12),
    ("confetti", 24),
    ("dam-break", 4, "spacing=0.05", "--surface"),
    ("dam-break", 4, "spacing=0.05", "--partitioned"),
]
NAMED_SCENES = 5


@dataclass
class Roof:
    operations: float
    # Bytes a second, by the size of the working set. A small one fits in a cache.
    bandwidths: dict[int, float]

    def bandwidth_for(self, moved: int) -> float:
        """Reschedule the best rate of any working set over a quarter of that size."""
        rates = [rate for amount, rate in self.bandwidths.items() if 4 * amount > moved]
        return max(rates or [min(self.bandwidths.values())])


@dataclass
class Kernel:
    scene: str
    label: str
    calls: int
    seconds: float
    singles: int
    doubles: int
    bytes: int
    lanes: int
    hash: str

    @property
    def operations(self) -> int:
        """A double counts as two singles, since it takes two of their lanes."""
        return self.singles + 2 * self.doubles

    def fraction_of(self, roof: Roof) -> float:
        moving = self.bytes / roof.bandwidth_for(self.bytes)
        return max(self.operations / roof.operations, moving) / self.seconds


def _lines(*words: object) -> list[dict[str, Any]]:
    said = subprocess.check_output([str(BIN / "kernel_bench"), *map(str, words)], text=True)
    return [json.loads(line) for line in said.splitlines()]


def _plot(roof: Roof, kernels: list[Kernel], picture: Path) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.add_subplot(
        xscale="log",
        yscale="log",
        xlabel="operations a byte",
        ylabel="billion operations a second, on one thread",
        title="Filled marks run in SIMD lanes",
    )
    rates = roof.bandwidths.values()
    for label, rate, style in (("from cache", max(rates), "-"), ("from memory", min(rates), "--")):
        corners = (0.01, roof.operations / rate, 1000)
        heights = [min(roof.operations, rate * at) / 1e9 for at in corners]
        axes.plot(corners, heights, style, color="black", label=f"the roof, {label}")
    named = list(dict.fromkeys(each.scene for each in kernels))[:NAMED_SCENES]
    for scene in [*named, "others"]:
        own = [each for each in kernels if each.operations and each.bytes]
        own = [each for each in own if scene == (each.scene if each.scene in named else "others")]
        colour = f"C{named.index(scene)}" if scene in named else "gray"
        points = [(it.operations / it.bytes, it.operations / it.seconds / 1e9) for it in own]
        fills = [colour if each.lanes > 1 else "none" for each in own]
        axes.scatter(*zip(*points), facecolors=fills, edgecolors=colour, label=scene)
        if scene in named:
            axes.scatter(*points[0], 160, colour, "*", label=f"its costliest, {own[0].label}")
    axes.set(xlim=(0.01, 1000), ylim=(0.01, None))
    axes.legend(fontsize="small", loc="lower right")
    figure.savefig(picture)


def _best_roof(peaks: list[dict[str, Any]]) -> Roof:
    peaks = sorted(peaks, key=lambda line: (line["amount"], line["rate"]))
    return Roof(
        max(line["rate"] for line in peaks if line["label"] == "operations"),
        {line["amount"]: line["rate"] for line in peaks if line["label"] == "bytes"},
    )


def measure_kernels(picture: Path) -> None:
    print("each kernel alone; this takes some minutes", flush=True)
    peaks = []
    kernels: dict[str, Kernel] = {}
    # A shared machine is not always at its best. So the peaks are measured beside every scene, and
    # the first scene again after every fifth, and the best of each counts.
    schedule = [each for at in range(0, len(SCENES), 5)
                for each in [SCENES[0], *SCENES[1:][at:][:5]]]
    for scene, *rest in schedule:
        peaks += _lines()
        mode = [rest.pop()] if str(rest[-1]).startswith("--") else []
        lines = _lines(*mode, ROOT / "examples" / f"{scene}.yaml", *rest)
        for line in sorted(lines, key=lambda it: -float(it["seconds"] * it["calls"])):
            kept = kernels.setdefault(line["label"], Kernel(str(scene), **line))
            if (kept.hash, kept.bytes) == (line["hash"], line["bytes"]):
                kept.seconds = min(kept.seconds, line["seconds"])
    roof = _best_roof(peaks)
    print(f"one thread peaks at {roof.operations / 1e9:.0f} billion operations a second")
    for amount, rate in roof.bandwidths.items():
        print(f"  and moves {amount >> 10} KiB at {rate / 1e9:.0f} GB a second")
    for each in kernels.values():
        print(
            f"  {each.scene:14} {each.label:28} {each.seconds * 1e6:8.1f} us"
            f" {each.lanes:2} lanes {each.operations:10} ops {each.bytes:8} bytes"
            f" {each.fraction_of(roof):4.0%} {each.hash}"
        )
    whole = sorted(run_scene(DAM_BREAK, CPU).kernels, key=lambda it: -float(it["seconds"]))
    for each in (kernels[costly["name"]] for costly in whole[:3]):
        print(
            f"{each.label} reaches {each.fraction_of(roof):.0%} of its roof,"
            f" {verdict(each.fraction_of(roof) >= TARGET)}"
        )
    _plot(roof, list(kernels.values()), picture)
    print(f"The plot is {picture}")
