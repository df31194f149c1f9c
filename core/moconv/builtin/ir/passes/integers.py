"""Integers that are wider or narrower than the 32 bits in which the runtime computes."""

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Graph, Node, Op, Value, types
from moconv.lowerings.arithmetic import wrap_integer
from moconv.lowerings.basics import (
    cast,
)
from moconv.plugin import graph_replacement, op_replacement

_ARITHMETIC = (ops.Add, ops.Subtract, ops.Multiply, ops.Divide, ops.Negative)
# Elsewhere, as in a slice's bound or a mask's fill, a huge number only means "beyond any other".
_EXACT = (
    ops.Add, ops.Subtract, ops.Multiply, ops.Divide, ops.Mod, ops.FloorMod, ops.MatMul, ops.Convert,
    ops.Gather, ops.GatherElements, ops.GatherND,
)  # fmt: skip


@graph_replacement("ir.refuse-wide-constants", target="ir")
def refuse_wide_constants(graph: Graph) -> Graph:
    users: dict[Value, object] = {}  # one for each value, so that a shared constant is read once
    for name, value in zip(graph.output_names, graph.outputs, strict=True):
        users.setdefault(value, f"the output {name!r}")
    for body in graph.with_bodies():
        for node in body.nodes_of(*_EXACT):
            for value in node.inputs:
                users.setdefault(value, node)
    for value, user in users.items():
        _check(value, user)
    return graph


def _check(value: Value, user: object) -> None:
    if value.tensor and value.type in (types.i64, types.u32, types.u64):
        array = value.tensor.read()
        if array.size and not -(2**31) <= int(array.min()) <= int(array.max()) < 2**31:
            raise ConversionError(
                f"{user} depends on a constant beyond 32 bits, which OpenVINO would cut short. "
                "Cut this part away with --input or --output."
            )


@op_replacement("ir.narrow-integers", *_ARITHMETIC, target="ir")
def narrow_integers(node: Node) -> Value | None:
    """On 8 and 16 bits the runtime saturates where it should wrap, and rounds quotients."""
    type = node.outputs[0].type
    if not type.is_integer or type.bits >= 32:
        return None
    assert isinstance(node.op, Op)
    wide = node.op(*(cast(x, types.i32) for x in node.inputs))
    return wrap_integer(wide, type)
