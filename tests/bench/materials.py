"""The figures of the other liquid solvers, of cloth, and of each feature."""

import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from runs import CPU, ROOT, Run, run_with_peak, run_scene, verdict
from scenes import BENCHMARKS

# For each solver: the seconds simulated, SPlisHSPlasH's step size, and the target speed-up a step.
SOLVERS = {"wcsph": (0.1, 0.0005, 10), "pbf": (0.3, 0.002, 8)}
CLOTH_TARGET = 30
LANES_TARGET = 3
QUAD_CONSTRAINTS = ("cloth.stretch", "quads.touch", "quads.project")

BLOCK = "shape: {box: {min: [0, 0.1, 0], max: [0.5, 0.42, 0.5]}}"
CUBES = ("shape: {box: {min: [0, 0.1, 0], max: [0.1, 0.2, 0.1]}}, "
         "copies: {count: [4, 5, 4], step: [0.12, 0.12, 0.12]}")
SHEET = "shape: {sheet: {origin: [0, 0.1, 0], u: [1.98, 0, 0], v: [0, 0.5, 1.916]}}"
RING = f"{{shape: {{mesh: {{file: {ROOT}/examples/ring.obj}}}}, transform: {{rotate: [0, 0, 90]}}}}"
# 10,000 particles each: the object's keys, a further collider and the solver.
FEATURES = {
    "plain particles": (f"{BLOCK}, particles: {{}}", "", "dfsph"),
    "plain particles and a mesh": (f"{BLOCK}, particles: {{}}", RING, "dfsph"),
    "cloth": (f"{SHEET}, cloth: {{self_collision: false}}", "", "dfsph"),
    "cloth with self-collision": (f"{SHEET}, cloth: {{}}", "", "dfsph"),
    "hair": ("shape: {sphere: {center: [0.5, 0.7, 0.5], radius: 0.1}}, "
             "hair: {strands: 500, length: 0.38}", "", "dfsph"),
    "grains": (f"{BLOCK}, grains: {{}}", "", "dfsph"),
    "rigid shape matching": (f"{CUBES}, shape_matched: {{}}", "", "dfsph"),
    "soft bodies": (f"{CUBES}, shape_matched: {{stiffness: 1e5}}", "", "dfsph"),
    **{f"liquid, {name}": (f"{BLOCK}, fluid: {{}}", "", name)
       for name in (*SOLVERS, "dfsph", "flip")},
    "the same with surface tension": (f"{BLOCK}, fluid: {{surface_tension: 0.07}}", "", "flip"),
}


def measure_solver(solver: str, peer_ns: float | None) -> None:
    seconds, step, target = SOLVERS[solver]
    run = BENCHMARKS[solver].run()
    # Each of wcsph's passes is a step of its own.
    steps = run.total("pressure_iterations" if solver == "wcsph" else "steps")
    each = run.seconds / steps / run.particles * 1e9
    print(f"dam-break under {solver}, {seconds} s: {run.seconds:.1f} s; {steps} steps, where the "
          f"peer takes {round(seconds / step)}; {each:.0f} ns a particle-step; "
          f"hash {run.frames[-1]['hash']}", flush=True)
    if peer_ns is not None:
        print(f"  {peer_ns / each:.1f} times as fast; the target of {target} is "
              f"{verdict(peer_ns / each >= target)}.")


def measure_cloth(repeats: int) -> None:
    runs = [run_scene(ROOT / "examples" / "cloth-drape.yaml", CPU) for _ in range(repeats)]
    seconds = statistics.median(run.seconds for run in runs)
    print(f"cloth-drape: {seconds:.2f} s; hash {runs[0].frames[-1]['hash']}", flush=True)
    for kernel in sorted(runs[0].kernels, key=lambda kernel: -float(kernel["seconds"]))[:8]:
        print(f"    {kernel['name']:26} {kernel['seconds'] / runs[0].seconds:4.0%}")
    if shutil.which("blender") is None:
        print("  For the ratio to Blender's cloth, install Debian's blender.")
        return
    script = Path(__file__).with_name("blender_cloth.py")
    said = subprocess.run(["blender", "-b", "-t", "2", "--factory-startup", "-P", script],
                          capture_output=True, text=True, check=True).stdout
    found = re.search(r"cloth seconds ([\d.]+)", said)
    assert found is not None, said
    ratio = float(found[1]) / seconds
    print(f"  Blender: {found[1]} s. We are {ratio:.1f} times as fast; the target of "
          f"{CLOTH_TARGET} is {verdict(ratio >= CLOTH_TARGET)}.")


def measure_quads() -> None:
    print("the constraints of 25,600 quads over 1.5 s, in the widest lanes and in one", flush=True)
    flags = [*CPU, "--set=frames=37", "--set=objects.tiles.copies.count=[1600, 16, 1]",
             "--set=colliders.bin.shape.box.max=[448.4, 6, 1]"]
    times = []
    for own_flags in (flags, [*flags, "--simd-width=1"]):
        run = run_scene(ROOT / "examples" / "quads.yaml", own_flags)
        own = {it["name"]: it["seconds"] for it in run.kernels if it["name"] in QUAD_CONSTRAINTS}
        times.append(sum(own.values()))
        parts = ", ".join(f"{name} {seconds:.1f} s" for name, seconds in own.items())
        print(f"  {parts}, of {run.seconds:.1f} s; hash {run.hash}", flush=True)
    ratio = times[1] / times[0]
    print(f"  {ratio:.1f} times as fast; the target of {LANES_TARGET} is "
          f"{verdict(ratio >= LANES_TARGET)}.")


def measure_features() -> None:
    print("each feature, dropped in a tank for a second; memory is over that of a lone particle")
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder) / "scene.yaml"

        def measure(keys: str, collider: str, solver: str) -> tuple[Run, int]:
            scene.write_text(
                f"{{frames: 25, spacing: 0.02, solver: {{fluid: {solver}}}, objects: [{{name: a, "
                f"{keys}}}], colliders: [{{container: true, shape: {{box: {{min: [-0.1, 0, -0.1], "
                f"max: [2.1, 2, 2.1]}}}}}}, {collider}]}}")
            return run_with_peak(scene, [])

        idle = measure("shape: {sphere: {center: [1, 1, 1], radius: 0.01}}, particles: {}", "",
                       "dfsph")[1]
        for name, parts in FEATURES.items():
            run, peak = measure(*parts)
            print(f"  {name:30} {run.particles} particles {run.stepping / 24 * 1e3:6.1f} ms a "
                  f"frame {(peak - idle) / 1e6:5.1f} MB; hash {run.hash}", flush=True)
