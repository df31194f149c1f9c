"""Casts that the runtime drops, because it holds both types in the same 32 bits."""

from math import inf, log

from moconv import ops
from moconv.builtin.ir.passes.barriers import behind_barrier
from moconv.builtin.ir.passes.neighbours import producers
from moconv.builtin.ir.passes.placement import expansion, guard
from moconv.graph import Graph, Node, Value, types
from moconv.lowerings.basics import cast
from moconv.plugin import body_replacement, graph_replacement

_MOVING = (
    ops.Broadcast,
    ops.Gather,
    ops.Slice,
    ops.Split,
    ops.Tile,
    ops.Transpose,
    ops.VariadicSplit,
)
_HALVES = {types.f16: (10, -14, 65504.0), types.bf16: (7, -119, 255 * 2.0**120)}
"""The bits behind the point, the least exponent, and the largest number. The least of bfloat16 is
as low as float32 can scale."""


@body_replacement("ir.half-round-trips", **expansion())
def half_round_trips(graph: Graph) -> Graph:
    """A cast to float16 or bfloat16 that is cast back is spelled out as rounding.

    The runtime computes those types in float32, and so would not round at all.
    """
    changes = {}
    for node in graph.nodes_of(ops.Convert):
        (x,), (y,) = node.inputs, node.outputs
        if x.type in _HALVES and y.type is not x.type and (source := _narrowing(x)):
            wide = cast(source.inputs[0], types.f32)
            changes[source.outputs[0]] = cast(_rounded(wide, *_HALVES[x.type]), x.type)
    return graph.substitute(changes)


def _narrowing(x: Value) -> Node | None:
    """The cast that has made x, with nothing in between but ops that move elements."""
    while (node := x.producer) and (node.op.reshapes or node.op in _MOVING):
        x = node.inputs[0]
    is_cast = node is not None and node.op is ops.Convert
    return node if node and is_cast and node.inputs[0].type.bits > 8 else None


def _rounded(x: Value, bits: int, least_exponent: int, largest: float) -> Value:
    """If the logarithm errs, x is so near a power of two that either exponent rounds it to that."""
    exponent = ops.Clamp(ops.Floor(ops.Log(ops.Abs(x)) * (1 / log(2))), min=least_exponent, max=127)
    y = ops.Round(x * ops.Power(2, bits - exponent)) * ops.Power(2, exponent - bits)
    return ops.Select(ops.Abs(y) > largest, y * inf, y)


@graph_replacement("ir.cast-outputs", **guard())
def cast_outputs(graph: Graph) -> Graph:
    """Puts a barrier between an output and a cast of it.

    When the runtime drops the cast, it gives both results both names.
    """
    outputs = set(graph.outputs)
    changes = {}
    for node in graph.nodes_of(ops.Convert):
        (x,) = node.inputs
        if not outputs.isdisjoint(y for source in producers(x) for y in source.outputs):
            changes[node.outputs[0]] = behind_barrier(node, x)
    return graph.substitute(changes)
