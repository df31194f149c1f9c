"""At static shapes, some kernels end the process or give other sizes when a result is empty."""

from collections.abc import Sequence
from math import nan

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion, guard
from moconv.graph import Graph, Node, Range, Tensor, Value, constant, types
from moconv.graph.dims import bounds, static
from moconv.lowerings.assertions import split_unless
from moconv.lowerings.basics import (
    broadcast_shapes,
    cast,
    element_count,
    pad_axis,
    shape_of,
    size,
    sizes,
    vector,
)
from moconv.ops.checks import known_axes
from moconv.plugin import body_replacement, op_replacement
from moconv.source import reachable

_SELECTING = (ops.NonMaxSuppression, ops.NonZero, ops.Unique)
_BROADCASTING = [op for op in ops.STANDARD if "auto_broadcast" in op.fixed]


@op_replacement("ir.empty-broadcasts", ops.Broadcast, **guard())
def empty_broadcasts(node: Node) -> Value | None:
    """A two-way Broadcast to a size of 0 becomes a one-way one.

    The runtime takes the larger of two sizes, which is not right for 1 and 0.
    """
    (x, target), (y,) = node.inputs, node.outputs
    if node.attributes["mode"] == "numpy" or y.shape is None or 0 not in y.dims:
        return None
    return ops.Broadcast(x, broadcast_shapes([shape_of(x), target], y.rank), mode="numpy")


@op_replacement(
    "ir.empty-results",
    ops.Gather,
    ops.MatMul,
    *_BROADCASTING,
    **guard(after=["ir.added-axes", "ir.empty-broadcasts"]),
)
def empty_results(node: Node) -> Value | None:
    """An empty result of static shape becomes a constant, which holds while the sizes stay.

    Gather, MatMul and broadcasting ops end the process on such a result.
    """
    (y,) = node.outputs
    if y.shape is None or 0 not in y.shape or (shape := static(y.shape)) is None:
        return None
    sizes = static([dim for x in node.inputs for dim in x.dims])
    if sizes is None:
        return None
    is_as_declared = ops.Equal(vector(*map(shape_of, node.inputs)), sizes)
    return split_unless(constant(Tensor(y.type, shape, b"")), is_as_declared)


@op_replacement("ir.deep-crops", ops.Pad, **guard(once=True))
def deep_crops(node: Node) -> Value | None:
    """A Pad that may crop more than the whole axis becomes a Pad and then a Slice.

    It would end the process.
    """
    x, begin, end, *fill = node.inputs
    if x.shape is None or not fill or not any(_may_overreach(x, pads) for pads in (begin, end)):
        return None
    begin, end = cast(begin, types.i64), cast(end, types.i64)
    y = ops.Pad(x, ops.Maximum(begin, 0), ops.Maximum(end, 0), *fill, **node.attributes)
    starts, stops = ops.Maximum(-begin, 0), shape_of(y) + ops.Minimum(end, 0)
    return ops.Slice(y, starts, stops, [1] * x.rank, list(range(x.rank)))


def _may_overreach(x: Value, pads: Value) -> bool:
    """Pads that follow from sizes are taken to fit them, as the model's author has seen to."""
    if pads.known is None:
        return True
    pairs = zip(pads.elements(), x.dims, strict=True)
    doubtful = [pad for pad, dim in pairs if -bounds(pad)[0] > bounds(dim)[0]]
    return bool(doubtful) and (any(isinstance(pad, int) for pad in doubtful) or _is_data(pads))


def _is_data(numbers: Value) -> bool:
    """Whether they depend on the elements of a tensor, rather than on sizes alone."""

    def is_opaque(x: Value) -> bool:
        return x.known is None and (x.producer is None or len(x.shape or ()) > 1)

    def sources(x: Value) -> Sequence[Value]:
        node = None if is_opaque(x) else x.producer
        return node.inputs if node and node.op is not ops.ShapeOf else ()

    return any(map(is_opaque, reachable([numbers], sources)))


@body_replacement("ir.empty-means", **expansion())
def empty_means(graph: Graph) -> Graph:
    """The mean of elements that the data has selected gets NaN added if there are none.

    The runtime gives 0.
    """
    changes, counts = {}, _selected_counts(graph)
    for node in graph.nodes_of(ops.ReduceMean) if counts else ():
        (x, axes), (y,) = node.inputs, node.outputs
        if y.type.is_float and not counts.isdisjoint(set(x.dims) - set(y.dims)):
            is_empty = ops.Equal(element_count(shape_of(x)), 0)
            mean = ops.ReduceMean(x, axes, **node.attributes)
            changes[y] = mean + ops.Select(is_empty, constant(nan, y.type), -0.0)
    return graph.substitute(changes)


@body_replacement("ir.empty-products", **expansion(before=["ir.exact-integers"]))
def empty_products(graph: Graph) -> Graph:
    """A matrix product over elements that the data has selected gets one more, which is 0.

    Over none, the runtime fails or gives the result of an earlier call.
    """
    changes, counts = {}, _selected_counts(graph)
    for node in graph.nodes_of(ops.MatMul) if counts else ():
        (a, b), flags = node.inputs, node.attributes
        of_a = -2 if flags["transpose_a"] and a.rank > 1 else -1
        of_b = -1 if flags["transpose_b"] or b.rank == 1 else -2
        if a.dims[of_a] in counts or b.dims[of_b] in counts:
            a, b = pad_axis(a, of_a, 0, 1), pad_axis(b, of_b, 0, 1)
            changes[node.outputs[0]] = ops.MatMul(a, b, **flags)
    return graph.substitute(changes)


def _selected_counts(graph: Graph) -> set[Range]:
    selections = (y for node in graph.nodes_of(*_SELECTING) for y in node.outputs)
    return {dim for y in selections for dim in y.dims if isinstance(dim, Range)}


@op_replacement("ir.empty-views", ops.Squeeze, ops.Unsqueeze, **guard(after=["ir.computed-axes"]))
def empty_views(node: Node) -> Value | None:
    """A Squeeze or an Unsqueeze of an empty tensor with open sizes becomes a Reshape to them.

    The runtime would reshape to -1, which comes out as 0.
    """
    (x, axes), (y,) = node.inputs, node.outputs
    if 0 not in x.dims or static(x.shape) is not None:
        return None
    listed = known_axes(axes, max(x.rank, y.rank))
    if node.op is ops.Squeeze:
        return ops.Reshape(x, sizes(x, [axis for axis in range(x.rank) if axis not in listed]))
    old = (size(x, axis) for axis in range(x.rank))
    return ops.Reshape(x, vector(*(1 if at in listed else next(old) for at in range(y.rank))))
