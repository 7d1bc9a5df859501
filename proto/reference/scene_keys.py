"""The messages of scene.proto, with their comments and rules."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory  # type: ignore

PROTO = Path(__file__).resolve().parents[1]
SCENE = "spindrift/v1/scene.proto"
Field = descriptor_pb2.FieldDescriptorProto
KINDS = {Field.TYPE_DOUBLE: "number", Field.TYPE_INT32: "integer", Field.TYPE_BOOL: "boolean",
         Field.TYPE_STRING: "string", Field.TYPE_ENUM: "enum", Field.TYPE_MESSAGE: "message"}


@dataclass
class Key:
    name: str
    comment: str
    kind: str
    is_list: bool
    # The fields that its Rule sets; see rules.proto.
    rule: dict[str, Any]
    default: str
    # A message's or an enum's name.
    type_name: str
    # The name of its oneof, if it is in one.
    choice: str
    # An enum's words and their comments.
    words: dict[str, str] = field(default_factory=dict)


@dataclass
class Message:
    name: str
    comment: str
    keys: list[Key]

    def choices(self) -> dict[str, list[str]]:
        return {key.choice: [other.name for other in self.keys if other.choice == key.choice]
                for key in self.keys if key.choice}


class Reader:
    def __init__(self) -> None:
        with tempfile.NamedTemporaryFile() as out:
            subprocess.run(["protoc", "-I", str(PROTO), "--include_imports",
                            "--include_source_info", "-o", out.name, SCENE], check=True)
            files = descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
        pool = descriptor_pool.DescriptorPool()
        for file in files:
            pool.Add(file)
        factory = message_factory.MessageFactory(pool)
        factory.GetMessages([file.name for file in files])
        self.rule = pool.FindExtensionByName("spindrift.v1.rule")
        self.options = factory.GetPrototype(self.rule.containing_type)
        self.comments = {tuple(place.path): " ".join(place.leading_comments.split())
                         for place in files[-1].source_code_info.location}
        self.messages: dict[str, Message] = {}
        self.enums: dict[str, dict[str, str]] = {}
        # The numbers in a path are those of descriptor.proto's fields.
        for i, message in enumerate(files[-1].message_type):
            self.add(message, message.name, (4, i))

    def add(self, message: Any, name: str, path: tuple[int, ...]) -> None:
        for i, inner in enumerate(message.nested_type):
            self.add(inner, f"{name}.{inner.name}", (*path, 3, i))
        for i, enum in enumerate(message.enum_type):
            self.enums[f"{name}.{enum.name}"] = {
                word.name: self.comments[(*path, 4, i, 2, n)] for n, word in enumerate(enum.value)}
        keys = []
        for i, member in enumerate(message.field):
            rule = self.options.FromString(member.options.SerializeToString()).Extensions[self.rule]
            if rule.reply_only:
                continue
            keys.append(Key(
                member.name, self.comments[(*path, 2, i)], KINDS.get(member.type, ""),
                member.label == Field.LABEL_REPEATED,
                {part.name: value for part, value in rule.ListFields()}, member.default_value,
                member.type_name.removeprefix(".spindrift.v1."),
                message.oneof_decl[member.oneof_index].name if member.HasField("oneof_index")
                else ""))
        self.messages[name] = Message(name, self.comments[path], keys)


def read_messages() -> list[Message]:
    """Those that a scene can hold, in the order in which a reader of Scene first meets them."""
    reader = Reader()
    found: dict[str, Message] = {}

    def visit(name: str) -> None:
        found[name] = reader.messages[name]
        for key in found[name].keys:
            if key.kind == "enum":
                key.words = reader.enums[key.type_name]
                key.default = key.default or next(iter(key.words))
            elif key.kind == "message" and key.type_name not in found:
                visit(key.type_name)

    visit("Scene")
    return list(found.values())
