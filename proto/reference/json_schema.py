"""A JSON Schema of scene files, for editors."""

import json
from typing import Any

from scene_keys import Key, Message

Schema = dict[str, Any]


def value_of(key: Key) -> Schema:
    if key.kind == "message":
        return {"$ref": f"#/definitions/{key.type_name}"}
    if key.kind == "enum":
        return {"enum": list(key.words)}
    if key.kind == "string":
        return {"type": ["string", "number"] + (["array"] if "expression" in key.rule else [])}
    limits = {"minimum": key.rule.get("at_least"), "maximum": key.rule.get("at_most")}
    return {"type": key.kind} | {name: limit for name, limit in limits.items() if limit is not None}


def property_of(key: Key) -> Schema:
    schema = value = value_of(key)
    if "table" in key.rule:
        schema = {"$ref": "#/definitions/table"}
    elif key.is_list:
        schema = {"type": "array", "items": value}
        if "vector" in key.rule:
            schema |= {"minItems": 3, "maxItems": 3}
        if "or_scalar" in key.rule or key.kind == "string":
            schema = {"anyOf": [schema, value]}
        elif key.kind == "message":
            schema["type"] = ["array", "null"]
    if "$ref" in schema and key.comment:
        # Draft 7 ignores whatever stands beside a reference.
        schema = {"allOf": [schema]}
    if key.comment:
        schema["description"] = key.comment
    if key.default:
        schema["default"] = key.default if key.kind == "enum" else json.loads(key.default)
    return schema


def definition_of(message: Message) -> Schema:
    required = [key.name for key in message.keys if "required" in key.rule]
    choices = [{"oneOf": [{"required": [name]} for name in names]}
               for names in message.choices().values()]
    schema = {"description": message.comment,
              "type": "object" if required or choices else ["object", "null"],
              "properties": {key.name: property_of(key) for key in message.keys},
              "additionalProperties": False, "required": required, "allOf": choices}
    return {name: part for name, part in schema.items() if part not in ("", [])}


def write_schema(messages: list[Message]) -> str:
    """One line for each message, so that a change to one is a change to one line."""
    table = {"type": ["number", "array"], "items": {"$ref": "#/definitions/table"}}
    definitions = {message.name: definition_of(message) for message in messages} | {"table": table}
    definitions["Scene"]["patternProperties"] = {"^(x-|\\$schema$)": {}}
    lines = ",\n".join(f'  "{name}": {json.dumps(schema, ensure_ascii=False)}'
                       for name, schema in definitions.items())
    return ('{"$schema": "http://json-schema.org/draft-07/schema#", "title": "Spindrift scene",\n'
            ' "$comment": "Made from scene.proto by ./dev docs.",\n'
            f' "allOf": [{{"$ref": "#/definitions/Scene"}}],\n "definitions": {{\n{lines}}}}}\n')
