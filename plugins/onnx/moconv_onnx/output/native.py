"""ONNX's own operators as nodes of a graph, and the table of each op's form in them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from moconv import ConversionError
from moconv.graph import (
    Declaration,
    ElementType,
    Graph,
    Node,
    Op,
    Operand,
    Shape,
    Value,
    constant,
    types,
)
from moconv.lowerings.basics import cast

OPSET, IR_VERSION = 21, 10

Form: TypeAlias = Callable[..., Value | Sequence[Value]]
"""Takes an op's inputs and attributes, and builds its outputs of `native` nodes and simpler ops.

The writer casts each result to the output's type, and writes only what is used.
"""

_Form = TypeVar("_Form", bound=Form)

FORMS: dict[Declaration, Form] = {}
Native = Op(lambda: None, {"name": "onnx.Native"})
Refusal = Op(lambda: None, {"name": "onnx.Refusal"})
OMITTED = Value(types.f32, None)
"""Stands for an optional input that is left out."""

_WIDER = dict.fromkeys((types.boolean, types.i8, types.u8, types.i16, types.u16), types.i32)
_WIDER |= {types.u32: types.i64, types.bf16: types.f32}


class Nested(NamedTuple):
    """A body as ONNX has it. `bound` gives the graph's other inputs, from the `captured` values."""

    graph: Graph
    inputs: Sequence[Value]
    outputs: Sequence[Value]
    captured: Sequence[Value]
    bound: Mapping[Value, Value]


def form(*ops: Declaration) -> Callable[[_Form], _Form]:
    def declare(function: _Form) -> _Form:
        FORMS.update(dict.fromkeys(ops, function))
        return function

    return declare


def natives(
    operator: str, result_types: Sequence[ElementType], *inputs: Operand, **attributes: Any
) -> Sequence[Value]:
    values = [x if isinstance(x, Value) else constant(x) for x in inputs]
    if operator not in ("Cast", "DequantizeLinear", "QuantizeLinear"):
        for x in values:
            if x.type.bits < 8:
                raise ConversionError(f"ONNX's {operator} does not take {x.type}.")
    node = Node(Native, values, {"operator": operator, **attributes})
    node.outputs = [Value(type, None, producer=node) for type in result_types]
    return node.outputs


def native(
    operator: str,
    x: Value,
    *others: Operand,
    type: ElementType | None = None,
    shape: Shape = None,
    **attributes: Any,
) -> Value:
    """One result, by default of x's type. Its shape is needed only by ops that go on with it."""
    (y,) = natives(operator, [type or x.type], x, *others, **attributes)
    y.shape = shape
    return y


def refused(type: ElementType, reason: str) -> Value:
    """A result that stops the conversion only if it is used."""
    return Value(type, None, producer=Node(Refusal, (), {"reason": reason}))


def wide(x: Value) -> Value:
    """In a type that ONNX defines arithmetic for, and that runtimes have kernels for."""
    return cast(x, _WIDER.get(x.type, x.type))


def real(x: Value) -> Value:
    return wide(x) if x.type.is_float else cast(x, types.f32)


def long(x: Value) -> Value:
    return cast(x, types.i64)
