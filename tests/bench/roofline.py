"""Each kernel alone, against what one thread of the machine can do."""

import json
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runs import BIN, ROOT, verdict

TARGET = 0.5
# An example, the frames before the one that is looked at, and overrides. A kernel is taken from the
# first that runs it.
SCENES = [
    ("dam-break", 12, "spacing=0.05"),
    ("sand-column", 4),
    ("cloth-drape", 16),
    ("box-pile", 60),
    ("quads", 40),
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
]
COLOURS = ["#1f77b4", "#d62728", "#2ca02c", "#9467bd", "#ff7f0e"]


@dataclass
class Roof:
    operations: float
    bytes: float

    def over(self, intensity: float) -> float:
        return min(self.operations, self.bytes * intensity)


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
        """A double takes the room of two singles."""
        return self.singles + 2 * self.doubles

    def share_of(self, roof: Roof) -> float:
        return max(self.operations / roof.operations, self.bytes / roof.bytes) / self.seconds


def _lines(*words: object) -> list[dict[str, Any]]:
    said = subprocess.check_output([str(BIN / "kernel_bench"), *map(str, words)], text=True)
    return [json.loads(line) for line in said.splitlines()]


def _plot(roof: Roof, kernels: list[Kernel], named: list[Kernel]) -> str:
    """Operations a byte from 1/100 to 100, and a second from 10 million to 100 billion."""

    def x(intensity: float) -> float:
        return 60 + 170 * (min(max(math.log10(intensity), -2), 2) + 2)

    def y(rate: float) -> float:
        return 430 - 100 * (max(math.log10(rate), 7) - 7)

    def text(left: float, top: float, words: str, more: str = 'text-anchor="middle"') -> str:
        return f'<text x="{left:.0f}" y="{top:.0f}" {more}>{words}</text>'

    parts = [
        '<rect width="860" height="480" fill="white"/>',
        text(400, 470, "operations a byte"),
        text(10, 16, "billion operations a second, on one thread", ""),
    ]
    for power in range(5):
        tick = 10.0 ** (power - 2)
        parts += [
            f'<path d="M{x(tick):.0f} 30V430M60 {y(tick * 1e9):.0f}H740" stroke="#ddd"/>',
            text(x(tick), 448, f"{tick:g}"),
            text(36, y(tick * 1e9) + 4, f"{tick:g}"),
        ]
    corners = (0.01, roof.operations / roof.bytes, 100)
    line = " ".join(f"{x(at):.0f},{y(roof.over(at)):.0f}" for at in corners)
    parts.append(f'<polyline points="{line}" fill="none" stroke="black" stroke-width="2"/>')
    colours = dict(zip((scene[0] for scene in SCENES), COLOURS))
    for row, (scene, colour) in enumerate([*colours.items(), ("others", "gray")]):
        parts.append(text(755, 340 + 17 * row, scene, f'fill="{colour}"'))
    for kernel in reversed([each for each in kernels if each.operations and each.bytes]):
        left, top = x(kernel.operations / kernel.bytes), y(kernel.operations / kernel.seconds)
        colour = colours.get(kernel.scene, "gray")
        fill = colour if kernel.lanes > 1 else "white"
        parts.append(
            f'<circle cx="{left:.0f}" cy="{top:.0f}" r="4" fill="{fill}" stroke="{colour}">'
            f"<title>{kernel.label}</title></circle>"
        )
        if kernel in named:
            parts.append(text(left + 7, top + 4, kernel.label, f'fill="{colour}"'))
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 480" font-family="sans-serif"'
        ' font-size="12">\n' + "\n".join(parts) + "\n</svg>\n"
    )


def measure_kernels(picture: Path) -> None:
    roof = Roof(**{line["label"]: line["rate"] for line in _lines()})
    print(
        f"one thread peaks at {roof.operations / 1e9:.1f} billion operations and"
        f" {roof.bytes / 1e9:.1f} GB a second"
    )
    kernels: dict[str, Kernel] = {}
    named = []
    for scene, *rest in SCENES:
        found = [
            Kernel(str(scene), **line)
            for line in _lines(ROOT / "examples" / f"{scene}.yaml", *rest)
        ]
        found.sort(key=lambda each: -each.seconds * each.calls)
        for each in found:
            if kernels.setdefault(each.label, each) is each:
                print(
                    f"  {each.scene:14} {each.label:28} {each.seconds * 1e6:8.1f} us {each.lanes:2} lanes"
                    f" {each.operations:10} ops {each.bytes:8} bytes {each.share_of(roof):4.0%} {each.hash}",
                    flush=True,
                )
        named += [each for each in found[:1] if len(named) < len(COLOURS)]
    for each in list(kernels.values())[:3]:
        print(
            f"{each.label} reaches {each.share_of(roof):.0%} of its roof,"
            f" {verdict(each.share_of(roof) >= TARGET)}"
        )
    picture.write_text(_plot(roof, list(kernels.values()), named))
    print(f"The plot is {picture}")
