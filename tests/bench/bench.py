"""Measures the speed and memory figures in docs/performance.md. Run it on an idle machine."""

import argparse
import os
import re
import statistics
import subprocess
from pathlib import Path

import caches
import cluster
import materials
import rigid
from runs import BIN, CPU, DAM_BREAK, run_and_weigh, run_scene, verdict

# What SPlisHSPlasH's lattice puts in the same block.
PEER_PARTICLES = 103_488
SPEED_TARGET = 3.0
BYTES_TARGET = 400


def measure_speed(flags: list[str], repeats: int, peer_seconds: float | None) -> None:
    print(f"dam-break, one simulated second, {' '.join(flags)}", flush=True)
    runs = []
    for _ in range(repeats):
        runs.append(run_scene(DAM_BREAK, flags))
        print(f"  {runs[-1].seconds:6.1f} s   hash {runs[-1].frames[-1]['hash']}", flush=True)
    seconds = statistics.median(run.seconds for run in runs)
    run = runs[-1]
    steps = run.total("steps")
    compression = max(frame["compression"] for frame in run.frames)
    print(f"  median {seconds:.1f} s; {run.particles} particles; {steps} steps of "
          f"{run.total('pressure_iterations') / steps:.1f} iterations; "
          f"{seconds / steps / run.particles * 1e9:.0f} ns a particle-step; "
          f"worst frame's mean compression {compression:.3%}")
    for kernel in sorted(run.kernels, key=lambda kernel: -float(kernel["seconds"]))[:10]:
        print(f"    {kernel['name']:26} {kernel['calls']:6} calls {kernel['seconds']:6.2f} s "
              f"{kernel['seconds'] / run.seconds:4.0%}")
    if peer_seconds is None:
        print("  For the ratio to SPlisHSPlasH, time it now and pass --splishsplash-seconds.")
        return
    scaled = peer_seconds * run.particles / PEER_PARTICLES
    print(f"  SPlisHSPlasH: {peer_seconds:.1f} s, or {scaled:.1f} s at our particle count. "
          f"We are {scaled / seconds:.1f} times as fast; the target of {SPEED_TARGET:.0f} is "
          f"{verdict(scaled / seconds >= SPEED_TARGET)}.")


def measure_memory() -> None:
    print("dam-break at a million particles, six short frames", flush=True)
    run, peak = run_and_weigh(DAM_BREAK, ["--set", "spacing=0.0144", "--set", "fps=200",
                                          "--set", "frames=6"])
    each = peak / run.particles
    print(f"  {run.particles} particles; hash {run.frames[-1]['hash']}; the server's peak is "
          f"{each:.0f} bytes a particle; the target of under {BYTES_TARGET} is "
          f"{verdict(each < BYTES_TARGET)}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--splishsplash-seconds", type=float, metavar="S",
                        help="its time over the steps of the same second, in this sitting")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument("--devices", help="time these, such as cuda:0, not two cpu threads")
    parser.add_argument("--only", choices=["speed", "memory", "previews", "effects", "solvers",
                                           "cloth", "features", "rigid", "service", "cluster",
                                           "caches", "surfaces", "soak"],
                        help="the soak runs only if it is named")
    parser.add_argument("--soak-minutes", type=float, default=60, metavar="M")
    for solver in materials.SOLVERS:
        parser.add_argument(f"--splishsplash-{solver}-ns", type=float, metavar="NS",
                            help="its time for a particle's step, in this sitting")
    arguments = parser.parse_args()
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else 'Unknown processor'}, {os.cpu_count()} processors")
    if arguments.only in (None, "speed"):
        flags = ["--devices", arguments.devices] if arguments.devices else CPU
        measure_speed(flags, arguments.repeats, arguments.splishsplash_seconds)
    if arguments.only in (None, "memory"):
        measure_memory()
    if arguments.only in (None, "previews"):
        print("previews of dam-break, on two cpu threads", flush=True)
        subprocess.run([BIN / "preview_bench"], check=True)
    if arguments.only in (None, "effects"):
        print("a million plain particles, on two cpu threads", flush=True)
        subprocess.run([BIN / "effects_bench"], check=True)
    for solver in materials.SOLVERS if arguments.only in (None, "solvers") else ():
        materials.measure_solver(solver, getattr(arguments, f"splishsplash_{solver}_ns"))
    if arguments.only in (None, "cloth"):
        materials.measure_cloth(arguments.repeats)
    if arguments.only in (None, "features"):
        materials.measure_features()
    if arguments.only in (None, "rigid"):
        rigid.measure_pile(arguments.repeats)
    if arguments.only in (None, "service"):
        print("sessions that share two cpu threads", flush=True)
        subprocess.run([BIN / "service_bench"], check=True)
    if arguments.only in (None, "cluster"):
        cluster.measure_all(arguments.repeats)
    if arguments.only in (None, "caches"):
        caches.measure_writing(arguments.repeats)
    if arguments.only in (None, "surfaces"):
        caches.measure_surfacing(arguments.repeats)
    if arguments.only == "soak":
        subprocess.run([BIN / "service_bench", str(arguments.soak_minutes)], check=True)


if __name__ == "__main__":
    main()
