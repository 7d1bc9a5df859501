"""Draws docs/validation.md's figures from what the physics tests recorded on their last run."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy
from matplotlib.figure import Figure

Rows = list[list[str]]
# As tests/harness/theory.cc writes them.
VALUE_FIELDS, CURVE_FIELDS = 5, 9


def draw_curves(rows: Rows) -> Figure:
    curves: dict[tuple[str, ...], dict[str, Rows]] = defaultdict(lambda: defaultdict(list))
    for parameter, *rest in rows:
        curves[tuple(rest[:3])][parameter].append(rest[3:])
    lines = (len(curves) + 2) // 3
    figure = Figure(figsize=(12, 3.2 * lines), layout="constrained")
    for place, ((title, across, up), series) in enumerate(sorted(curves.items())):
        axes = figure.add_subplot(lines, 3, place + 1, xlabel=across, ylabel=up)
        axes.set_title(title, fontsize="medium")
        every = numpy.array([point for points in series.values() for point in points], float)
        x, _, expected, below, above = every[every[:, 0].argsort()].T
        axes.fill_between(x, expected - below, expected + above, color="0.88")
        axes.plot(x, expected, color="black", linewidth=1)
        for (name, points), marker in zip(series.items(), "ox+"):
            axes.plot(*numpy.array(points, float).T[:2], marker, markersize=4, label=name)
        if len(series) > 1:
            axes.legend()
    return figure


def draw_values(rows: Rows) -> Figure:
    names = [what + (f", {parameter}" if parameter else "") for parameter, what, *_ in rows]
    order = numpy.argsort(names)[::-1]
    simulated, expected, tolerance = numpy.array([row[2:] for row in rows], float)[order].T
    figure = Figure(figsize=(12, 1 + 0.2 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xlabel="simulated, less expected, in % of it", ylim=(-1, len(rows)))
    axes.barh([names[i] for i in order], 200 * tolerance, left=-100 * tolerance, color="0.88")
    axes.plot(100 * (simulated / expected - 1), range(len(rows)), "o", markersize=4)
    axes.axvline(0, color="black", linewidth=1)
    axes.set_xscale("symlog", linthresh=1)
    ticks = [-25, -10, -3, -1, 0, 1, 3, 10, 25]
    axes.set_xticks(ticks, map(str, ticks))
    return figure


def main(records: Path, docs: Path) -> None:
    files = sorted(records.glob("*.tsv"))
    rows = [line.split("\t") for file in files for line in file.read_text().splitlines()]
    if not rows:
        print("The validation figures stay as they are. To renew them, run ./dev test first.")
        return
    draw_curves([row for row in rows if len(row) == CURVE_FIELDS]).savefig(docs / "curves.png")
    draw_values([row for row in rows if len(row) == VALUE_FIELDS]).savefig(docs / "values.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
