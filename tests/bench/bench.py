"""Measures the speed and memory figures in docs/performance.md. Run it on an idle machine."""

import argparse
import os
import re
import subprocess
from pathlib import Path
from typing import Callable

import caches
import cluster
import emulated
import liquids
import materials
import registers
import rigid
import roofline
import sand
import scenes
import stopping
from runs import BIN, CPU, DAM_BREAK, StoredBytes, peak_of, run_scene, serving, verdict

BYTES_TARGET = 200


def measure_memory() -> None:
    print("dam-break at a million particles, a quarter of a second", flush=True)
    with serving() as server, StoredBytes(server.pid) as stored:
        run = run_scene(DAM_BREAK, ["--server", server.address, "--set", "spacing=0.0144",
                                    "--set", "frames=7"])
        resident = peak_of(server.pid) / run.particles
    files = stored.peak / run.particles
    print(f"  {run.particles} particles; hash {run.hash}; the server's peak is {resident:.0f} "
          f"bytes a particle, and its snapshots in files take {files:.0f}; the target of under "
          f"{BYTES_TARGET} in all is {verdict(resident + files < BYTES_TARGET)}.")


def run_program(title: str, name: str, *words: str) -> None:
    print(title, flush=True)
    subprocess.run([str(BIN / name), *words], check=True)


def measure_solvers(options: argparse.Namespace) -> None:
    for solver in materials.SOLVERS:
        materials.measure_solver(solver, getattr(options, f"splishsplash_{solver}_ns"))


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "speed": lambda options: liquids.measure_flip(
        ["--devices", options.devices] if options.devices else CPU, options.repeats,
        options.mantaflow_seconds),
    "dfsph": lambda options: liquids.measure_dfsph(
        options.repeats, options.splishsplash_seconds, options.splishsplash_search_ms),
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
    peers.add_argument("--mantaflow-seconds", type=float, nargs=2, metavar="S",
                       help="over the steps of dam-break's second, at spacings of 0.03 and 0.015")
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
