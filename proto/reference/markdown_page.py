"""The scene reference."""

from scene_keys import Key, Message

HEAD = """# Scene reference

Every key of a [scene](scenes.md). `./dev docs` makes this page from
[`scene.proto`](../proto/spindrift/v1/scene.proto).

Units are SI, y is up and angles are in degrees. A vector is `[x, y, z]`. A table is a list of
numbers, which inner lists may group. A number with no default is zero, and one with no range must
be within ±1e9. An [edit](scenes.md#edits) can set the keys that are marked live.
"""


def number(value: float) -> str:
    return f"{value:.10g}".replace("e-0", "e-").replace("e+", "e").replace("1000000", "1e6")


def type_of(key: Key) -> str:
    if key.kind == "message":
        link = f"[{key.type_name}](#{key.type_name.lower().replace('.', '')})"
        return f"list of {link}" if key.is_list else link
    if key.kind == "enum":
        return ", ".join(f"`{word}`" for word in key.words)
    if "expression" in key.rule:
        return "[expression](effects.md#expressions)"
    if "or_scalar" in key.rule:
        text = "number or vector"
    else:
        text = next((word for word in ("vector", "table") if word in key.rule),
                    f"list of {key.kind}s" if key.is_list else key.kind)
    least, most = key.rule.get("at_least"), key.rule.get("at_most")
    if least is not None:
        text += f" ≥ {number(least)}" if most is None else f", {number(least)} to {number(most)}"
    return text + (f", in {key.rule['unit']}" if "unit" in key.rule else "")


def row_of(key: Key) -> str:
    default = number(float(key.default)) if key.kind == "number" and key.default else key.default
    meaning = [key.comment, *(f"`{word}`: {text}" for word, text in key.words.items() if text),
               "Live." if "live" in key.rule else ""]
    cells = [f"`{key.name}`", type_of(key), "required" if "required" in key.rule else default,
             " ".join(filter(None, meaning)).replace("|", "\\|")]
    return f"| {' | '.join(cells)} |"


def section_of(message: Message) -> str:
    words = [message.comment] + ["It needs one of " + ", ".join(f"`{name}`" for name in names) + "."
                                 for names in message.choices().values()]
    table = "\n".join(["| key | type | default | meaning |", "|---|---|---|---|",
                       *map(row_of, message.keys)]) if message.keys else "It has no keys: `{}`."
    return "\n\n".join(filter(None, [f"## {message.name}", " ".join(filter(None, words)), table]))


def write_page(messages: list[Message]) -> str:
    return HEAD + "".join(f"\n{section_of(message)}\n" for message in messages)
