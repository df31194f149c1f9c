"""Sizes, indices and coordinates that pass through floats, which bfloat16 would round.

On recent CPUs the runtime computes floats in bfloat16 by default, and that counts only to 256. It
spares the graph's tail: every layer from which an output is reached without passing a heavy one,
such as a convolution. Its mark for single layers, `precise`, is lost wherever it rewrites them.
"""

from collections.abc import Iterable, Sequence
from math import prod

import numpy as np

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier, before_barrier
from moconv.builtin.ir.passes.neighbours import is_constant
from moconv.builtin.ir.passes.origins import changeable_outputs
from moconv.builtin.ir.passes.placement import expansion
from moconv.builtin.ir.passes.states import is_attention_cache
from moconv.graph import Graph, Node, Value, bodies, types
from moconv.graph.dims import bounds
from moconv.lowerings.basics import cast, concat, slice_axis, swap_axes
from moconv.plugin import body_replacement
from moconv.source import reachable

_HEAVY = {
    ops.Convolution, ops.ConvolutionBackpropData, ops.GRUSequence, ops.GroupConvolution,
    ops.GroupConvolutionBackpropData, ops.Interpolate, ops.LSTMSequence, ops.MatMul,
    ops.RNNSequence, ops.ROIPooling, ops.ScaledDotProductAttention,
}  # fmt: skip
_PERIODIC = {ops.Ceiling, ops.Cos, ops.Floor, ops.FloorMod, ops.Mod, ops.Sin, ops.Tan}
"""Of a large number these show mostly the last digits, whatever it stands for."""
_WAVES = (ops.Cos, ops.Sin)
_DISCERNING = {
    ops.Equal, ops.Greater, ops.GreaterEqual, ops.Less, ops.LessEqual, ops.Round, ops.Subtract,
    ops.TopK, ops.Unique,
}  # fmt: skip
"""These do so too, but on activations that is the price of bfloat16, and no fault."""
_PLACES_OF_COORDINATES = {
    ops.GridSample: slice(1, 2),
    ops.Interpolate: slice(1, 2),
    ops.NonMaxSuppression: slice(None),
    ops.ROIAlign: slice(1, 2),
    ops.ROIPooling: slice(1, 2),
    ops.Range: slice(None),
}
_MOST_COORDINATES = 4
"""Of a point in space, with the 1 that an affine map adds."""


@body_replacement("ir.stepwise-indices", **expansion(after=["ir.nearest-ties"]))
def stepwise_indices(graph: Graph) -> Graph:
    """Puts a barrier between the sums and products of floats that become an index.

    The runtime fuses and regroups them, which rounds otherwise and at a tie picks another cell.
    """
    casts = graph.nodes_of(ops.Convert)
    changes = {}
    for y in _floats_before(x for node in casts for x in _coordinates_of(node)):
        if (node := y.producer) and any(_may_join(node, use) for use in graph.uses(y)):
            changes[y] = before_barrier(node)
            changes[y].known = y.known
    return graph.substitute(changes)


def _may_join(first: Node, second: Node | None) -> bool:
    """A product joins any arithmetic after it, and a sum joins arithmetic with a constant."""
    if second is None or not {first.op, second.op} <= {ops.Add, ops.Multiply, ops.Subtract}:
        return False
    return first.op is ops.Multiply or any(x.tensor for x in second.inputs)


@body_replacement(
    "ir.precise-positions",
    **expansion(after=["ir.scaled-sizes", "ir.stepwise-indices"]),
)
def precise_positions(graph: Graph) -> Graph:
    """An output `y` becomes `y * 1`, where the 1 is computed from the floats that hold positions.

    In bfloat16, its default on recent CPUs, the runtime rounds sizes, indices and coordinates past
    256. It keeps float32 for what reaches an output without a convolution or the like in between.
    """
    positions = _sensitive_values(graph)
    if any(is_attention_cache(x, graph) for x in graph.inputs):
        # The runtime keeps RoPE's angles precise itself, and genai needs a product to come last.
        positions = [x for x in positions if not (x.producer and x.producer.op in _WAVES)]
    if not positions:
        return graph
    sources = (x.producer for x in _floats_before(positions) if x.producer)
    if products := [node for node in sources if _maps_points(node)]:
        graph = graph.substitute({node.outputs[0]: _spelled_out(node) for node in products})
        positions = _sensitive_values(graph)
    return _tied_to_an_output(graph, positions)


def _sensitive_values(graph: Graph) -> list[Value]:
    """The values that rounding would move by much more than a last bit, in the graph's order."""
    varying = set(graph.inputs)
    unrounded = set(graph.inputs)  # no heavy op lies before them
    positions = set(_floats_before(x for node in graph.nodes for x in _coordinates_of(node)))
    found: list[Value] = []
    for node in graph.nodes:
        if varying.isdisjoint(node.inputs):
            continue
        varying.update(node.outputs)
        floats = [x for x in node.inputs if x.type.is_float and x in varying]
        takes_unrounded = unrounded.issuperset(floats)
        takes_positions = bool(floats) and positions.issuperset(floats)
        is_exact = takes_unrounded or takes_positions
        if _may_stay_precise(node):
            if takes_unrounded:
                unrounded.update(node.outputs)
            if takes_positions or (takes_unrounded and _starts_counting(node)):
                positions.update(node.outputs)

        if coordinates := [x for x in _coordinates_of(node) if x in varying]:
            # Those ops take float32 wherever they stand. Any other has to be in the tail itself.
            found += coordinates if node.op in _PLACES_OF_COORDINATES else node.outputs[:1]
        elif floats and (node.op is ops.CumSum or (node.op in _PERIODIC and is_exact)):
            found += node.outputs  # CumSum would round its sum at every step
        elif node.op in _DISCERNING and takes_positions and not any(map(_is_slight, node.inputs)):
            found += node.outputs[:1]
    return found


def _starts_counting(node: Node) -> bool:
    """Whether its floats may be large whole numbers, whatever it takes."""
    if node.op is ops.Convert:
        return node.inputs[0].type.is_integer and node.inputs[0].type.bits >= 32
    return node.op in (ops.Range, ops.CumSum)


def _coordinates_of(node: Node) -> Sequence[Value]:
    """The floats that a node takes as indices or coordinates. A body's may be any operand."""
    candidates: Sequence[Value] = ()
    if node.op is ops.Convert:
        type, source = node.outputs[0].type, node.inputs[0].producer
        if type.is_integer and type.bits > 8 and not (source and _is_heavy(source)):
            candidates = node.inputs
    elif node.op in _PLACES_OF_COORDINATES:
        candidates = node.inputs[_PLACES_OF_COORDINATES[node.op]]
    elif node.op in (ops.If, ops.Loop) and any(map(_sensitive_values, bodies(node).values())):
        candidates = node.inputs
    return [x for x in candidates if x.type.is_float and not x.tensor]


def _is_slight(x: Value) -> bool:
    """A constant within [-1, 1], as in `1 - mask`, which tells no large numbers apart."""
    if not (x.tensor and x.type.is_float and x.known is not None):
        return False
    return bool((np.abs(x.known) <= 1).all())


def _is_heavy(node: Node) -> bool:
    """Whether it runs in bfloat16 wherever it stands. An Einsum that sums becomes a MatMul."""
    if node.op is ops.Einsum:
        operands, _, result = node.attributes["equation"].partition("->")
        return not set(operands) <= {*result, ","}
    return node.op in _HEAVY


def _may_stay_precise(node: Node) -> bool:
    return not _is_heavy(node) or _maps_points(node)


def _floats_before(values: Iterable[Value]) -> dict[Value, None]:
    """The values, and the floats that they are computed from since the last heavy op."""
    found: dict[Value, None] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if value in found:
            continue
        found[value] = None
        node = value.producer
        if node and node.op is not ops.ShapeOf and _may_stay_precise(node):
            pending += [x for x in node.inputs if x.type.is_float]
    return found


def _maps_points(node: Node) -> bool:
    """A matrix product so narrow that it is an outer product, or an affine map of points."""
    if node.op is not ops.MatMul or not node.outputs[0].type.is_float:
        return False
    if any(x.shape is None or x.rank < 2 for x in node.inputs):
        return False
    inner = node.inputs[0].dims[-2 if node.attributes["transpose_a"] else -1]
    return isinstance(inner, int) and 0 < inner <= _MOST_COORDINATES


def _spelled_out(product: Node) -> Value:
    """A MatMul as a sum of outer products."""
    a, b = product.inputs
    a = swap_axes(a, -2, -1) if product.attributes["transpose_a"] else a
    b = swap_axes(b, -2, -1) if product.attributes["transpose_b"] else b
    return ops.ReduceSum(ops.Unsqueeze(a, [-1]) * ops.Unsqueeze(b, [-3]), [-2])


def _tied_to_an_output(graph: Graph, values: Sequence[Value]) -> Graph:
    """Puts the values into the graph's tail, by way of its smallest output."""
    outputs, results = dict(enumerate(graph.outputs)), changeable_outputs(graph)
    tail: set[Node] = set()
    _extend(tail, [outputs[at] for at in results])
    loose = []
    for value in reversed(values):
        if value.producer and value.producer not in tail and 0 not in (value.shape or ()):
            loose.append(value)
            _extend(tail, [value])
    carriers = [at for at in results if not outputs[at].tensor]
    if not (loose and carriers):
        return graph
    at = min(carriers, key=lambda at: _cost_of_multiplying(outputs[at]))
    y, one = outputs[at], _one_from(loose)
    y = barrier(y) if _follows_attention(y) else y
    outputs[at] = y & (one > 0) if y.type is types.boolean else y * cast(one, y.type)
    return graph.with_outputs(list(outputs.values()))


def _follows_attention(y: Value) -> bool:
    """The runtime would take the product with 1 into that kernel, which is not in the tail."""

    def operands(x: Value) -> Sequence[Value]:
        is_light = x.producer and (x.producer.op.elementwise or x.producer.op is ops.Transpose)
        return x.producer.inputs if x.producer and is_light else ()

    nodes = [x.producer for x in reachable([y], operands) if x.producer]
    products = (x for x in nodes if x.op in (ops.MatMul, ops.ScaledDotProductAttention))
    return any(not is_constant(product.inputs[1]) for product in products)


def _extend(tail: set[Node], values: Iterable[Value]) -> None:
    """Adds what surely precedes the values in the runtime's graph too: a ShapeOf may be folded."""
    pending = list(values)
    while pending:
        node = pending.pop().producer
        if node and node not in tail and node.op is not ops.ShapeOf and not _is_heavy(node):
            tail.add(node)
            pending += node.inputs


def _cost_of_multiplying(y: Value) -> tuple[bool, float]:
    """Floats come first, since a product leaves every one of them as it is."""
    return not y.type.is_float, prod(bounds(dim)[1] for dim in y.shape or ())


def _one_from(values: Sequence[Value]) -> Value:
    """1, whatever the values hold, from at most one element of each. No runtime sees through it."""
    heads = [cast(slice_axis(ops.Reshape(x, [-1]), 0, 0, 1), types.f32) for x in values]
    flags = cast(concat(heads, 0) > 0, types.f32)
    return ops.ReduceMax(ops.Concat(flags, [1], axis=0), [0])
