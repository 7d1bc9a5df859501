"""A new Primitive::Kind is a compile error in every switch that does not handle it."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD"])
HEADER = "gpu/geometry/primitive.h"
MIN_SWITCHES = 5


def engine_command() -> list[str]:
    """Returns the compiler and the flags with which the build compiles gpu/geometry/."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    (command,) = (each["command"] for each in entries if each["file"].endswith("/gpu/geometry.cc"))
    return shlex.split(command.split(" -o ")[0])


class PrimitiveKinds(unittest.TestCase):
    def test_a_new_kind_fails_to_compile_in_every_switch(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        text = (ROOT / HEADER).read_text()
        text, count = re.subn(r"(enum class Kind [^{]*{)", r"\1 kPlanted,", text)
        self.assertEqual(count, 1)
        (folder / HEADER).parent.mkdir(parents=True)
        (folder / HEADER).write_text(text)
        users = [path.relative_to(ROOT) for path in sorted(ROOT.glob("gpu/**/*.[ch]*"))
                 if re.search(r"case Primitive::Kind::", path.read_text())]
        includes = "".join(f'#include "{path}"\n' for path in [HEADER, *users])
        (folder / "unit.cc").write_text(includes)

        # -Wswitch-enum reveals the switches in which a `default:` would hide the new kind.
        compiler, *flags = engine_command()
        result = subprocess.run(
            [compiler, f"-I{folder}", *flags, "-Wswitch-enum", "-fsyntax-only", folder / "unit.cc"],
            capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
        self.assertNotEqual(result.returncode, 0)
        reports = [line for line in result.stderr.splitlines() if "'kPlanted' not handled" in line]
        self.assertEqual([line for line in reports if ": error: " not in line], [])
        self.assertGreaterEqual(len(reports), MIN_SWITCHES, result.stderr)


if __name__ == "__main__":
    unittest.main()
