"""Draws docs/validation.md's figures from what the physics tests recorded on their last run."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy
from matplotlib.figure import Figure

Rows = list[list[str]]
# How many fields tests/harness/theory.cc writes for a single value and for a point of a curve.
VALUE_FIELDS, CURVE_FIELDS = 5, 9
MISS_COLOUR, AGREEMENT_COLOUR, BAND_COLOUR = "tab:red", "tab:blue", "0.88"


class Value(NamedTuple):
    """A relative error and the range that the test allows it, in per cent."""

    name: str
    error: float
    low: float
    high: float


def colour_of(low: float, high: float) -> str:
    """A result is a known miss if the errors that its test allows do not include zero."""
    return AGREEMENT_COLOUR if low <= 0 <= high else MISS_COLOUR


def is_curve(row: list[str]) -> bool:
    """tests/physics/known_miss.h records a single value as a curve with no axis labels."""
    return len(row) == CURVE_FIELDS and row[2] != ""


def value_of(row: list[str]) -> Value:
    parameter, what = row[:2]
    if len(row) == VALUE_FIELDS:
        simulated, expected, tolerance = map(float, row[2:])
        below = above = tolerance
    else:
        simulated, expected, below, above = map(float, row[5:])
    name = f"{what}, {parameter}" if parameter else what
    return Value(name, 100 * (simulated / expected - 1), -100 * below, 100 * above)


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
        axes.fill_between(x, expected - below, expected + above, color=BAND_COLOUR)
        axes.plot(x, expected, color="black", linewidth=1)
        for (name, points), marker in zip(series.items(), "ox+^"):
            x, simulated, _, below, above = numpy.array(points, float).T
            colours = list(map(colour_of, -below, above))
            axes.scatter(x, simulated, 16, colours, marker=marker, label=name, zorder=2)
        if len(series) > 1:
            axes.legend()
    return figure


def draw_values(values: list[Value]) -> Figure:
    names, errors, lows, highs = zip(*sorted(values, reverse=True))
    colours = list(map(colour_of, lows, highs))
    figure = Figure(figsize=(12, 1 + 0.2 * len(values)), layout="constrained")
    axes = figure.add_subplot(xlabel="error, in % of the expected value", ylim=(-1, len(values)))
    axes.barh(names, numpy.subtract(highs, lows), left=lows, color=BAND_COLOUR)
    axes.scatter(errors, range(len(values)), 16, colours, zorder=2)
    for label, colour in zip(axes.get_yticklabels(), colours):
        label.set_color(MISS_COLOUR if colour == MISS_COLOUR else "black")
    axes.axvline(0, color="black", linewidth=1)
    axes.set_xscale("symlog", linthresh=1)
    ticks = [-25, -10, -5, -1, 0, 1, 5, 10, 25, 50, 100]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xlim(-40, 160)
    return figure


def main(records: Path, docs: Path) -> None:
    files = sorted(records.glob("*.tsv"))
    rows = [line.split("\t") for file in files for line in file.read_text().splitlines()]
    if not rows:
        print("The validation figures stay as they are. To renew them, run ./dev test first.")
        return
    draw_curves([row for row in rows if is_curve(row)]).savefig(docs / "curves.png")
    draw_values([value_of(row) for row in rows if not is_curve(row)]).savefig(docs / "values.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
