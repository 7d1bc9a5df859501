"""Measures the speed and memory figures in docs/performance.md. Run it on an idle machine."""

import argparse
import os
import re
import statistics
import subprocess
from pathlib import Path
from typing import Callable

import caches
import cluster
import emulated
import materials
import registers
import rigid
import roofline
import sand
import scenes
import stopping
from runs import BIN, CPU, DAM_BREAK, run_with_peak, run_scene, verdict

# The number of particles that SPlisHSPlasH's lattice puts in dam-break's block of water.
PEER_PARTICLES = 103_488
SPEED_TARGET = 6.0
BYTES_TARGET = 250
SEARCH_KERNELS = ("grid.", "neighbors.", "particles.reorder")


def measure_speed(flags: list[str], repeats: int, peer_seconds: float | None,
                  peer_search_ms: float | None) -> None:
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
    search = sum(kernel["seconds"] for kernel in run.kernels
                 if kernel["name"].startswith(SEARCH_KERNELS)) / steps / run.particles * 1e9
    print(f"  sorting and searching take {search:.0f} ns a particle-step")
    if peer_search_ms is not None:
        ratio = peer_search_ms * 1e6 / PEER_PARTICLES / search
        print(f"  That is {ratio:.1f} times as fast as SPlisHSPlasH's; the target of "
              f"{SPEED_TARGET:.0f} is {verdict(ratio >= SPEED_TARGET)}.")
    if peer_seconds is None:
        print("  For the ratio to SPlisHSPlasH, time it now and pass --splishsplash-seconds.")
        return
    scaled = peer_seconds * run.particles / PEER_PARTICLES
    print(f"  SPlisHSPlasH: {peer_seconds:.1f} s, or {scaled:.1f} s at our particle count. "
          f"We are {scaled / seconds:.1f} times as fast; the target of {SPEED_TARGET:.0f} is "
          f"{verdict(scaled / seconds >= SPEED_TARGET)}.")


def measure_memory() -> None:
    print("dam-break at a million particles, six short frames", flush=True)
    run, peak = run_with_peak(DAM_BREAK, ["--set", "spacing=0.0144", "--set", "fps=200",
                                          "--set", "frames=6"])
    each = peak / run.particles
    print(f"  {run.particles} particles; hash {run.frames[-1]['hash']}; the server's peak is "
          f"{each:.0f} bytes a particle; the target of under {BYTES_TARGET} is "
          f"{verdict(each < BYTES_TARGET)}.")


def run_program(title: str, name: str, *words: str) -> None:
    print(title, flush=True)
    subprocess.run([str(BIN / name), *words], check=True)


def measure_solvers(options: argparse.Namespace) -> None:
    for solver in materials.SOLVERS:
        materials.measure_solver(solver, getattr(options, f"splishsplash_{solver}_ns"))


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "speed": lambda options: measure_speed(
        ["--devices", options.devices] if options.devices else CPU, options.repeats,
        options.splishsplash_seconds, options.splishsplash_search_ms),
    "scenes": lambda options: scenes.measure_scenes(
        options.scenes, options.repeats, options.against),
    "kernels": lambda _: roofline.measure_kernels(BIN.parent / "roofline.png"),
    "registers": lambda _: registers.measure_registers(),
    "growth": lambda options: scenes.measure_growth(options.scenes, options.repeats),
    "steps": lambda options: scenes.measure_steps(options.scenes),
    "start": lambda options: scenes.measure_first_frame(options.repeats),
    "memory": lambda _: measure_memory(),
    "previews": lambda _: run_program("previews of dam-break, on two threads", "preview_bench"),
    "effects": lambda _: run_program("a million plain particles, on two threads", "effects_bench"),
    "solvers": measure_solvers,
    "sand": lambda options: sand.measure_column(options.repeats),
    "cloth": lambda options: materials.measure_cloth(options.repeats),
    "quads": lambda _: materials.measure_quads(),
    "features": lambda _: materials.measure_features(),
    "emulated": lambda options: emulated.measure_host_work(options.repeats),
    "rigid": lambda options: rigid.measure_pile(options.repeats, options.jolt_seconds),
    "service": lambda _: run_program("sessions that share two threads", "service_bench"),
    "stopping": lambda options: stopping.measure_all(options.repeats),
    "cluster": lambda options: cluster.measure_all(options.repeats),
    "caches": lambda options: caches.measure_writing(options.repeats),
    "surfaces": lambda options: caches.measure_surfacing(options.repeats),
    "soak": lambda options: run_program("the soak", "service_bench", str(options.soak_minutes)),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="the soak runs only if named")
    parser.add_argument("--repeats", type=int, default=3, metavar="N")
    parser.add_argument("--against", type=Path, metavar="BIN",
                        help="compare whole scenes with the build whose programs are there")
    parser.add_argument("--scenes", nargs="+", choices=scenes.BENCHMARKS,
                        default=list(scenes.BENCHMARKS), help="of scenes, growth and steps")
    parser.add_argument("--devices", help="of speed: such as cuda:0, not two cpu threads")
    parser.add_argument("--soak-minutes", type=float, default=60, metavar="M")
    peers = parser.add_argument_group("times of peers that are not packaged, from this sitting")
    peers.add_argument("--splishsplash-seconds", type=float, metavar="S",
                       help="over the steps of dam-break's second")
    peers.add_argument("--splishsplash-search-ms", type=float, metavar="MS",
                       help="for the neighbour search of one of those steps")
    for solver in materials.SOLVERS:
        peers.add_argument(f"--splishsplash-{solver}-ns", type=float, metavar="NS",
                           help="for a particle's step")
    peers.add_argument("--jolt-seconds", type=float, metavar="S",
                       help="over box-pile's 300 steps, on two threads")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if options.against and not (options.against / "spindrift").is_file():
        parser.error(f"--against: there is no spindrift in {options.against}")
    if options.against and options.only and "scenes" not in options.only:
        parser.error("--against compares whole scenes; add scenes to --only")
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else 'Unknown processor'}, {os.cpu_count()} processors")
    usual = ["scenes"] if options.against else [part for part in PARTS if part != "soak"]
    for part in options.only or usual:
        PARTS[part](options)


if __name__ == "__main__":
    main()
