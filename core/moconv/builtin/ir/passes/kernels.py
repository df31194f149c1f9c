"""Ops whose kernel errs, or is slow, for some shapes or attributes."""

from collections.abc import Sequence

import numpy as np

from moconv import ops
from moconv.builtin.ir.passes.neighbours import is_constant
from moconv.builtin.ir.passes.placement import expansion
from moconv.errors import ConversionError
from moconv.graph import Declaration, Dim, Node, Value, types
from moconv.graph.builder import build
from moconv.graph.dims import bounds, may_equal, normal_axis
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    element_count,
    move_axis,
    pad_axis,
    shape_of,
    size,
    sizes,
    vector,
)
from moconv.plugin import op_replacement

_BOXES: dict[Declaration, tuple[int, int]] = {
    ops.NonMaxSuppression: (0, 4), ops.ROIAlign: (1, 4), ops.ROIPooling: (1, 5),
}  # fmt: skip
"""Which input has the boxes, and how many numbers each has."""


@op_replacement("ir.lrn-bias", ops.LRN, **expansion())
def lrn_bias(node: Node) -> Value | None:
    """`LRN(x, alpha, bias)` becomes `LRN(x, alpha / bias, 1) * bias ** -beta`.

    LRN cuts its bias to an integer.
    """
    alpha, beta, bias = (node.attributes[name] for name in ("alpha", "beta", "bias"))
    if bias == 1:
        return None
    if bias <= 0:
        raise ConversionError(f"a bias of {bias} is not supported")
    unbiased = ops.LRN(*node.inputs, **node.attributes | {"alpha": alpha / bias, "bias": 1.0})
    return ops.Multiply(unbiased, bias**-beta)


@op_replacement("ir.empty-boxes", ops.ROIAlign, **expansion(once=True))
def empty_boxes(node: Node) -> Value | None:
    """ROIAlign gives 0 for a box without area.

    Such a box has no samples, which the runtime averages to NaN.
    """
    if node.attributes["sampling_ratio"] or node.attributes["aligned_mode"] == "asymmetric":
        return None
    starts, ends = ops.Split(node.inputs[1], 1, num_splits=2)
    is_empty = ops.ReduceLogicalOr(ends <= starts, [1])
    return ops.Select(along(is_empty, 0, 4), 0, ops.ROIAlign(*node.inputs, **node.attributes))


@op_replacement("ir.tiles", ops.Tile, **expansion())
def tiles(node: Node) -> Value | None:
    """A Tile of more than 3 axes becomes a Broadcast between Reshapes, where it would err.

    It leaves its result unwritten if the repeats are computed. With one channel, or one cell in
    each, it mistakes the tensor's layout.
    """
    x, repeats = node.inputs
    if x.rank <= 3 or (repeats.tensor and not _has_two_layouts(x)):
        return None
    repeats = cast(repeats, types.i64)
    pairs = ops.Concat(ops.Unsqueeze(repeats, [1]), np.ones((x.rank, 1), int), axis=1)
    repeated = ops.Broadcast(ops.Unsqueeze(x, range(0, 2 * x.rank, 2)), ops.Reshape(pairs, [-1]))
    return ops.Reshape(repeated, shape_of(x) * repeats)


def _has_two_layouts(x: Value) -> bool:
    """Whether its elements lie in the same order with the channels first and last."""
    return x.rank <= 5 and (x.dims[1] == 1 or all(size == 1 for size in x.dims[2:]))


@op_replacement("ir.one-channel-convolution", ops.Convolution, **expansion())
def one_channel_convolution(node: Node) -> Value | None:
    """A convolution of one channel gets a second one of zeros, where its kernel would err.

    With AVX-512 it does so if a strided result is 1 wide, or if windows lie wholly in the padding.
    """
    (x, weights), (y,), window = node.inputs, node.outputs, node.attributes
    if x.shape is None or x.rank < 4 or weights.dims[1] != 1:
        return None
    kernel_width = weights.dims[-1]
    is_narrow = may_equal(y.dims[-1], 1) and window["strides"][-1] > 1 and kernel_width != 1
    is_overpadded = max(window["pads_begin"][-1], window["pads_end"][-1]) >= bounds(kernel_width)[0]
    if not (is_narrow or is_overpadded):
        return None
    return ops.Convolution(pad_axis(x, 1, 0, 1), pad_axis(weights, 1, 0, 1), **window)


@op_replacement("ir.vector-products", ops.MatMul, **expansion(after=["ir.exact-integers"]))
def vector_products(node: Node) -> Value | None:
    """In a product with weights, a vector becomes a matrix of one column.

    The runtime takes a scale that follows into the wrong axis of the weights. Also, only a matrix
    times weights runs as a FullyConnected, which is faster.
    """
    a, b = node.inputs
    vectors = [axis for axis, x in ((-2, a), (-1, b)) if x.rank == 1]
    if not vectors or not (is_constant(b) or b.rank == 1):
        return None
    flags = {
        "transpose_a": a.rank == 1 or node.attributes["transpose_a"],
        "transpose_b": b.rank > 1 and node.attributes["transpose_b"],
    }
    columns = [ops.Unsqueeze(x, [1]) if x.rank == 1 else x for x in (a, b)]  # a row it would undo
    return ops.Squeeze(ops.MatMul(*columns, **flags), vectors)


@op_replacement("ir.fixed-sizes", ops.MatMul, *_BOXES, **expansion(after=["ir.vector-products"]))
def fixed_sizes(node: Node) -> Sequence[Value] | None:
    """An open size that can have only one value is reshaped to that, for boxes and for matrices.

    Ops on boxes compile only if their width is fixed, and a product whose batches are broadcast
    only if both inner sizes are fixed or both are open.
    """
    for at, axis, needed in _needed_sizes(node):
        x = node.inputs[at]
        if isinstance(needed, int) and x.dims[axis] != needed:
            around = sizes(x, range(x.rank + axis)), needed, sizes(x, range(axis + 1, 0))
            inputs = [*node.inputs[:at], ops.Reshape(x, vector(*around)), *node.inputs[at + 1 :]]
            return build(node.op, inputs, node.attributes)
    return None


def _needed_sizes(node: Node) -> list[tuple[int, int, Dim]]:
    """Each an input's position, an axis counted from the end, and the size that it must have."""
    if node.op in _BOXES:
        at, width = _BOXES[node.op]
        return [(at, -1, width)]
    a, b = node.inputs
    if min(a.rank, b.rank) < 2 or b.rank == 2 or a.dims[:-2] == b.dims[:-2]:
        return []
    of_a = -2 if node.attributes["transpose_a"] else -1
    of_b = -1 if node.attributes["transpose_b"] else -2
    return [(0, of_a, b.dims[of_b]), (1, of_b, a.dims[of_a])]


@op_replacement("ir.batched-gathers", ops.Gather, **expansion())
def batched_gathers(node: Node) -> Value | None:
    """Gather with `batch_dims` becomes a plain one, in which the batch joins the axis.

    In a batch of one, it reads short rows from wrong places.
    """
    (x, indices, axes), batched = node.inputs, node.attributes["batch_dims"]
    if not batched or (axis := normal_axis(axes.ints("the axis")[0], x.rank)) == x.rank - 1:
        return None
    x, indices = move_axis(x, axis, batched), cast(indices, types.i64)
    batch, length = sizes(x, range(batched)), size(x, batched)
    starts = along(ops.Reshape(arange(element_count(batch)), batch), 0, indices.rank) * length
    rest = sizes(x, range(batched + 1, x.rank))
    rows = ops.Reshape(x, vector(element_count(batch) * length, rest))
    y = ops.Gather(rows, starts + ops.Select(indices < 0, indices + length, indices), 0)
    for at in range(axis - batched):
        y = move_axis(y, indices.rank + at, batched + at)
    return y
