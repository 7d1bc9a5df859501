"""Writes the scene reference and the JSON Schema into the folder that is its argument."""

import sys
from pathlib import Path

from json_schema import write_schema
from markdown_page import write_page
from scene_keys import read_messages


def main() -> None:
    folder = Path(sys.argv[1])
    messages = read_messages()
    (folder / "scene-reference.md").write_text(write_page(messages), encoding="utf-8")
    (folder / "scene.schema.json").write_text(write_schema(messages), encoding="utf-8")


if __name__ == "__main__":
    main()
