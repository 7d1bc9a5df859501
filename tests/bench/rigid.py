"""Rigid bodies, beside Bullet."""

import statistics
import subprocess

from runs import BIN, CPU, ROOT, Run, run_scene, verdict

PILE = ROOT / "examples" / "box-pile.yaml"
SPEED_TARGET = 4.0
JOLT_TARGET = 1.2
ASLEEP_TARGET = 0.05


def late_step(run: Run) -> float:
    """The seconds of a step once the stacks have settled."""
    return statistics.median(float(frame["seconds"]) for frame in run.frames[-60:])


def measure_pile(repeats: int, jolt_seconds: float | None) -> None:
    print("box-pile, on two cpu threads", flush=True)
    runs, theirs = [], []
    for _ in range(repeats):
        runs.append(run_scene(PILE, CPU))
        seconds, standing = subprocess.check_output([BIN / "bullet_bench"], text=True).split()
        theirs.append(float(seconds))
        print(f"  {runs[-1].seconds:.2f} s, hash {runs[-1].frames[-1]['hash']}; "
              f"Bullet {theirs[-1]:.2f} s, with {standing} stacks standing", flush=True)
    ours = statistics.median(run.seconds for run in runs)
    ratio = statistics.median(theirs) / ours
    print(f"  median {ours:.2f} s, which is {ratio:.1f} times as fast; the target of "
          f"{SPEED_TARGET:.0f} is {verdict(ratio >= SPEED_TARGET)}.")
    if jolt_seconds is not None:
        print(f"  That is {jolt_seconds / ours:.2f} times as fast as Jolt; the target of "
              f"{JOLT_TARGET} is {verdict(jolt_seconds / ours >= JOLT_TARGET)}.")
    awake = statistics.median(map(late_step, runs))
    asleep = late_step(run_scene(PILE, [*CPU, "--set", "solver.sleep=true"]))
    print(f"  A settled step takes {awake * 1e3:.2f} ms awake and {asleep * 1e3:.3f} ms asleep, or "
          f"{asleep / awake:.1%}; the target of under {ASLEEP_TARGET:.0%} is "
          f"{verdict(asleep / awake < ASLEEP_TARGET)}.")
