"""The figures of docs/performance.md for ranks, balancing and spilling."""

import re
import statistics
import subprocess
from pathlib import Path

from runs import BIN, CPU, DAM_BREAK, run_with_peak, run_scene, verdict

ONE_THREAD = ["--devices", "cpu", "--threads", "1"]


def sets(*values: str) -> list[str]:
    return [word for value in values for word in ("--set", value)]


def measure_ranks(repeats: int) -> None:
    print("dam-break at a spacing of 0.015 on single-threaded ranks, in turn; the times are the "
          "frames' own", flush=True)
    efficiencies = []
    for _ in range(repeats):
        one, two = (run_scene(DAM_BREAK, [*ONE_THREAD, *sets("spacing=0.015"), "--ranks", str(n)])
                    for n in (1, 2))
        assert one.frames[-1]["hash"] == two.frames[-1]["hash"]
        efficiencies.append(one.stepping / two.stepping / 2)
        print(f"  {one.stepping:.1f} s on one, {two.stepping:.1f} s on two: "
              f"{efficiencies[-1]:.0%}; "
              f"whole commands {one.seconds / two.seconds / 2:.0%}; hash {two.frames[-1]['hash']}")
        for rank in two.report["ranks"]:
            print("    " + ", ".join(f"{part} {rank[part + '_seconds']:.2f} s"
                                     for part in ("compute", "exchange", "wait")), flush=True)
    efficiency = statistics.median(efficiencies)
    print(f"  median {efficiency:.0%}; the target of 80% is {verdict(efficiency >= 0.8)}.")


def measure_balance() -> None:
    on, off = (run_scene(DAM_BREAK, [*CPU, "--partitions", "8", "--balance", balance])
               .report["worst_imbalance"] for balance in ("on", "off"))
    print(f"dam-break on 8 partitions: the worst step's imbalance is {on:.3f}, and {off:.2f} "
          f"without balancing; the target of under 1.1 is {verdict(on < 1.1)}.", flush=True)


def measure_traffic() -> None:
    print("dam-break on 8 partitions, 10 steps of wcsph with 4 passes each", flush=True)
    for spacing in (0.06, 0.03, 0.015):
        run = run_scene(DAM_BREAK, [*CPU, "--partitions", "8", *sets(
            f"spacing={spacing}", "frames=11", "fps=20000", "solver.fluid=wcsph",
            "solver.iterations=4")])
        sent = run.report["ranks"][0]["sent_bytes"] / run.total("steps")
        print(f"  {run.particles:7} particles: {sent / 1e6:5.2f} MB a step; "
              f"{sent / run.particles:4.0f} bytes for each, "
              f"{sent / run.particles ** (2 / 3):.0f} for each to the power 2/3")


def measure_spilling() -> None:
    flags = [*CPU, *sets("spacing=0.0144", "fps=200", "frames=4")]
    spilled = run_scene(DAM_BREAK, [*flags, "--device-memory", "1"]).report["spilled_bytes"]
    free = run_scene(DAM_BREAK, flags)
    capped = run_scene(DAM_BREAK, [*flags, "--device-memory", str(int(spilled / 4))])
    assert free.frames[-1]["hash"] == capped.frames[-1]["hash"]
    print(f"dam-break at {free.particles} particles, with a quarter of its {spilled / 1e6:.0f} MB: "
          f"{capped.stepping:.1f} s against {free.stepping:.1f} s", flush=True)


def measure_peaks() -> None:
    print("dam-break at a million particles: each rank's peak resident memory", flush=True)
    for ranks in (1, 2, 4):
        command = ["mpirun", "--oversubscribe", "--allow-run-as-root", "-n", str(ranks), "sh", "-c",
                   'echo process $$; exec "$@"', "-", str(BIN / "spindrift-server"), "--listen",
                   "127.0.0.1:0", "--http=off", "--log-level=error", *ONE_THREAD]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                said = "".join(server.stdout.readline() for _ in range(ranks + 1))
                run_scene(DAM_BREAK, ["--server", re.findall(r"listening on (\S+)", said)[0],
                                      *sets("spacing=0.0144", "fps=500", "frames=3")])
                states = [Path(f"/proc/{number}/status").read_text()
                          for number in re.findall(r"process (\d+)", said)]
            finally:
                server.terminate()
        peaks = [int(re.findall(r"VmHWM:\s*(\d+)", state)[0]) // 1024 for state in states]
        print(f"  {ranks}: {sorted(peaks)} MiB", flush=True)


def measure_ten_million() -> None:
    # A spacing that fits the tank, so that no time goes on pushing seeds out of a wall.
    run, peak = run_with_peak(DAM_BREAK, sets(f"spacing={1 / 150}", "fps=2000", "frames=3"))
    print(f"dam-break at {run.particles} particles: {run.frames[-1]['seconds']:.1f} s for the last "
          f"frame's {run.frames[-1]['steps']} step(s); the server's peak is {peak / 1e9:.2f} GB")


def measure_all(repeats: int) -> None:
    measure_ranks(repeats)
    measure_balance()
    measure_traffic()
    measure_spilling()
    measure_peaks()
    measure_ten_million()
