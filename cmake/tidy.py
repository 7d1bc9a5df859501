"""Runs clang-tidy on the named files, several to a translation unit.

Usage: tidy.py BUILD_FOLDER FILE...
Nearly all of a file's time goes on the libraries' headers, and this reads them once for a batch. A
file that the build leaves out, as it does without CUDA or MPI, is skipped.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAX_IN_A_BATCH = 30
# GCC's precompiled headers mean nothing to clang.
PRECOMPILED = re.compile(r"-Winvalid-pch -include \S+")
# What a line declares at the top level. Two files that share such a name may clash.
DECLARED = re.compile(r"^(?!namespace|TEST|SPINDRIFT_|INSTANTIATE_)\w[^=({;\n]*?(?<![:\w])(\w+)"
                      r"(?:\[\w*\])?(?: final)? ?(?:[=({]|: )", re.MULTILINE)


@dataclass
class Batch:
    flags: list[str]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def make_batches(build: Path, wanted: set[Path]) -> list[Batch]:
    batches: list[Batch] = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if file not in wanted:
            continue
        flags = shlex.split(PRECOMPILED.sub("", entry["command"]).split(" -o ")[0])[1:]
        names = set(DECLARED.findall(file.read_text()))
        batch = next((each for each in batches if each.flags == flags and not each.names & names
                      and len(each.files) < MAX_IN_A_BATCH), None)
        if batch is None:
            batches.append(batch := Batch(flags))
        batch.files.append(file)
        batch.names |= names
    return sorted(batches, key=lambda each: -len(each.files))


def check(build: Path, flags: list[str], files: list[Path]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as unit:
        unit.write("".join(f'#include "{file}"  // NOLINT\n' for file in files))
        unit.flush()
        result = subprocess.run(
            ["clang-tidy-22", "--quiet", "--experimental-custom-checks",
             f"--config-file={ROOT}/.clang-tidy",
             r"--header-filter=/layers/|\.cc$", unit.name, "--", "-ferror-limit=0", *flags],
            cwd=build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    broken = re.findall(r"^(\S+?):.*\[clang-diagnostic-error\]$", result.stdout, re.MULTILINE)
    if broken and len(files) > 1:
        apart = [file for file in files[1:] if str(file) in broken] or files[len(files) // 2:]
        together = [file for file in files if file not in apart]
        return check(build, flags, together) & check(build, flags, apart)
    print(re.sub(r".* warnings? generated.*\n", "", result.stdout), end="", flush=True)
    return result.returncode == 0


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    batches = make_batches(build, {Path(file).resolve() for file in sys.argv[2:]})
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda batch: check(build, batch.flags, batch.files), batches))
    sys.exit(0 if batches and all(passed) else 1)


if __name__ == "__main__":
    main()
