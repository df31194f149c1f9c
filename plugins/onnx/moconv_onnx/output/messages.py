"""Nodes, attributes and ports, as the fields of their protobuf messages."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from moconv.graph import ElementType, Value
from moconv_onnx.files.schema import FLOAT, GRAPH, INT, INTS, STRING, STRINGS
from moconv_onnx.files.tensors import TYPE_CODES

Fields: TypeAlias = dict[str, Any]


def node_message(
    operator: str,
    name: str,
    inputs: Sequence[str],
    outputs: Sequence[str],
    attributes: Mapping[str, Any],
) -> Fields:
    listed = [{"name": key, **_attribute(value)} for key, value in attributes.items()]
    return {
        "op_type": operator,
        "name": name,
        "input": inputs,
        "output": outputs,
        "attribute": listed,
    }


def _attribute(value: Any) -> Fields:
    match value:
        case ElementType():
            return {"type": INT, "i": TYPE_CODES[value]}
        case int():
            return {"type": INT, "i": int(value)}
        case float():
            return {"type": FLOAT, "f": value}
        case str():
            return {"type": STRING, "s": value.encode()}
        case dict():
            return {"type": GRAPH, "g": value}
        case [str(), *_]:
            return {"type": STRINGS, "strings": [item.encode() for item in value]}
    return {"type": INTS, "ints": value}


def port_message(name: str, value: Value) -> Fields:
    tensor: Fields = {"elem_type": TYPE_CODES[value.type]}
    if value.shape is not None:
        tensor["shape"] = {
            "dim": [
                {"dim_value": dim} if isinstance(dim, int) else {"dim_param": dim.name or None}
                for dim in value.shape
            ]
        }
    return {"name": name, "type": {"tensor_type": tensor}}
