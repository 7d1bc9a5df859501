"""The scene reference and the JSON Schema."""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jsonschema
import yaml

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = json.loads((ROOT / "docs/scene.schema.json").read_text("utf-8"))
# Editors read YAML 1.2, in which 1e-3 is a number.
yaml.SafeLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^-?[\d.]+e[-+]?\d+$"), list("-.0123456789"))


def is_valid(text):
    return jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text))


class Reference(unittest.TestCase):
    def test_is_what_the_proto_gives(self):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, "-B", ROOT / "proto/reference/generate.py", folder],
                           check=True)
            for name in ("scene-reference.md", "scene.schema.json"):
                self.assertTrue(Path(folder, name).read_bytes() == (ROOT / "docs" / name)
                                .read_bytes(), f"docs/{name} is out of date; run ./dev docs")

    def test_schema_takes_every_example(self):
        jsonschema.Draft7Validator.check_schema(SCHEMA)
        for path in (ROOT / "examples").glob("*.yaml"):
            with self.subTest(path.name):
                jsonschema.validate(yaml.safe_load(path.read_text("utf-8")), SCHEMA)

    def test_schema_refuses_mistakes(self):
        good = "{x-a: 1, spacing: 1e-2, objects: [{name: a, fluid: , velocity: [0, 1, 0]}]}"
        self.assertTrue(is_valid(good))
        for right, wrong in [("name: a, ", ""), ("1e-2", "-1"), ("fluid: ,", ""),
                             ("fluid: ", "fluid: {viscocity: 1}"), ("[0, 1, 0]", "[0, 1]"),
                             ("fluid: ,", "fluid: , particles: ,"), ("x-a: 1", "frames: 1.5"),
                             ("x-a: 1", "solver: {fluid: sph}")]:
            self.assertFalse(is_valid(good.replace(right, wrong)), wrong)


if __name__ == "__main__":
    unittest.main()
