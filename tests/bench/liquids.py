"""One simulated second of the dam break, beside other liquid solvers."""

import statistics

from runs import CPU, DAM_BREAK, Run, run_scene, verdict

# Each spacing, with its target speed-up over mantaflow.
FLIP_TARGETS = ((0.03, 3.0), (0.015, 5.0))
# The number of particles that SPlisHSPlasH's lattice puts in dam-break's block of water.
SPH_PEER_PARTICLES = 103_488
SPH_TARGET = 6.0
SEARCH_KERNELS = ("grid.", "neighbors.", "particles.reorder")


def _measure(flags: list[str], repeats: int) -> tuple[Run, float]:
    """Prints a profile, and returns the last run and the median time."""
    print(f"dam-break, one simulated second, {' '.join(flags)}", flush=True)
    runs = []
    for _ in range(repeats):
        runs.append(run_scene(DAM_BREAK, flags))
        print(f"  {runs[-1].seconds:6.2f} s   hash {runs[-1].hash}", flush=True)
    seconds = statistics.median(run.seconds for run in runs)
    run = runs[-1]
    steps = run.total("steps")
    compression = max(frame["compression"] for frame in run.frames)
    print(f"  median {seconds:.2f} s; {run.particles} particles; {steps} steps of "
          f"{run.total('pressure_iterations') / steps:.1f} iterations; "
          f"{seconds / steps / run.particles * 1e9:.0f} ns a particle-step; "
          f"worst frame's compression {compression:.3%}")
    for kernel in sorted(run.kernels, key=lambda kernel: -float(kernel["seconds"]))[:12]:
        print(f"    {kernel['name']:26} {kernel['calls']:6} calls {kernel['seconds']:6.2f} s "
              f"{kernel['seconds'] / run.seconds:4.0%}")
    return run, seconds


def _compare(peer: str, ratio: float, target: float) -> None:
    print(f"  That is {ratio:.1f} times as fast as {peer}; the target of {target:.0f} is "
          f"{verdict(ratio >= target)}.")


def measure_flip(flags: list[str], repeats: int, peer_seconds: list[float] | None) -> None:
    for index, (spacing, target) in enumerate(FLIP_TARGETS):
        seconds = _measure([*flags, "--set", f"spacing={spacing}"], repeats)[1]
        if peer_seconds is not None:
            _compare("mantaflow", peer_seconds[index] / seconds, target)
    if peer_seconds is None:
        print("  For the ratios to mantaflow, time it now and pass --mantaflow-seconds.")


def measure_dfsph(repeats: int, peer_seconds: float | None, peer_search_ms: float | None) -> None:
    run, seconds = _measure([*CPU, "--set", "solver.fluid=dfsph"], repeats)
    search = sum(kernel["seconds"] for kernel in run.kernels
                 if kernel["name"].startswith(SEARCH_KERNELS))
    search_ns = search / run.total("steps") / run.particles * 1e9
    print(f"  sorting and searching take {search_ns:.0f} ns a particle-step")
    if peer_search_ms is not None:
        _compare("SPlisHSPlasH's search", peer_search_ms * 1e6 / SPH_PEER_PARTICLES / search_ns,
                 SPH_TARGET)
    if peer_seconds is None:
        print("  For the ratio to SPlisHSPlasH, time it now and pass --splishsplash-seconds.")
        return
    scaled = peer_seconds * run.particles / SPH_PEER_PARTICLES
    _compare("SPlisHSPlasH at our particle count", scaled / seconds, SPH_TARGET)
