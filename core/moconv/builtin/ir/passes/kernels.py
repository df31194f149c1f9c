"""Ops whose kernel errs, or is slow, for some shapes or attributes."""

from collections.abc import Sequence

import numpy as np

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.errors import ConversionError
from moconv.graph import Declaration, Node, Value, types
from moconv.graph.builder import build
from moconv.graph.dims import bounds, may_equal, normal_axis, static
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
    unsqueeze,
    vector,
)
from moconv.ops.checks import known_axes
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

    With AVX-512 it does so if a strided result is 1 wide, as reshaping may make any, if windows lie
    wholly in the padding, or in bfloat16 if a volume is 1 deep.
    """
    (x, weights), window = node.inputs, node.attributes
    if x.shape is None or x.rank < 4 or weights.dims[1] != 1:
        return None
    kernel_width = weights.dims[-1]
    is_narrow = window["strides"][-1] > 1 and kernel_width != 1
    is_overpadded = max(window["pads_begin"][-1], window["pads_end"][-1]) >= bounds(kernel_width)[0]
    is_flat = x.rank == 5 and may_equal(x.dims[2], 1) and weights.dims[2] != 1
    if not (is_narrow or is_overpadded or is_flat):
        return None
    return ops.Convolution(pad_axis(x, 1, 0, 1), pad_axis(weights, 1, 0, 1), **window)


@op_replacement(
    "ir.padded-channel", ops.Pad, **expansion(after=["ir.one-channel-convolution"], once=True)
)
def padded_channel(node: Node) -> Value | None:
    """A Pad that adds channels to a single one works on a view with one more axis.

    When an open size is 1, the runtime mistakes the layout and writes past the result.
    """
    (x, begin, end, *fill), (y,) = node.inputs, node.outputs
    if x.rank not in (3, 4, 5) or x.dims[1] != 1 or y.dims[1] == 1 or static(x.shape):
        return None
    padded = ops.Pad(unsqueeze(x, [0]), vector(0, begin), vector(0, end), *fill, **node.attributes)
    return ops.Squeeze(padded, [0])


@op_replacement("ir.depth-multipliers", ops.GroupConvolution, **expansion())
def depth_multipliers(node: Node) -> Value | None:
    """A depthwise convolution with several filters for a channel gets a copy of it for each.

    In bfloat16, the kernel for such groups gives garbage on an image that is wide and low.
    """
    x, weights = node.inputs
    groups, filters, channels, height, *others = static(weights.shape) or (0, 0, 0, 0)
    if channels != 1 or filters == 1 or height == 1 or not others:
        return None
    copies = ops.Gather(x, np.arange(groups).repeat(filters), 1)
    one_for_each = ops.Reshape(weights, [groups * filters, 1, 1, height, *others])
    return ops.GroupConvolution(copies, one_for_each, **node.attributes)


@op_replacement("ir.box-widths", *_BOXES, **expansion(once=True))
def box_widths(node: Node) -> Sequence[Value] | None:
    """Computed boxes are reshaped to the width that their op needs.

    It compiles only if the runtime knows that size, which it loses where we do not, as in a Loop.
    """
    at, width = _BOXES[node.op]
    boxes = node.inputs[at]
    if boxes.tensor:
        return None
    fixed = ops.Reshape(boxes, vector(sizes(boxes, range(boxes.rank - 1)), width))
    return build(node.op, [*node.inputs[:at], fixed, *node.inputs[at + 1 :]], node.attributes)


@op_replacement("ir.idle-repeats", ops.Broadcast, ops.Tile, **expansion())
def idle_repeats(node: Node) -> Value | None:
    """A Broadcast or a Tile by nothing but ones only adds its axes.

    The runtime may drop it with those axes, and on a scalar it ends the process.
    """
    (x, repeats), (y,) = node.inputs, node.outputs
    if y.rank and not (repeats.tensor and set(repeats.ints("the repeats")) <= {1}):
        return None
    return unsqueeze(x, range(y.rank - x.rank))


@op_replacement("ir.widening-repeats", ops.Broadcast, **expansion(after=["ir.idle-repeats"]))
def widening_repeats(node: Node) -> Value | None:
    """A Broadcast that adds axes to what may be an image of one channel gets an Unsqueeze first.

    The runtime takes the sizes of such an image in the order of channels last.
    """
    (x, target), (y,) = node.inputs, node.outputs
    if not (x.producer and 3 <= x.rank < y.rank and may_equal(x.dims[1], 1)):
        return None
    return ops.Broadcast(unsqueeze(x, range(y.rank - x.rank)), target, **node.attributes)


@op_replacement("ir.channel-means", ops.ReduceMean, **expansion(after=["ir.empty-means"]))
def channel_means(node: Node) -> Value | None:
    """A mean over all axes of images but the channels becomes a sum, divided by the count.

    In the layout that a transposed convolution leaves, it adds to the previous call's result.
    """
    x, axes = node.inputs
    if x.rank not in (4, 5) or not (x.type.is_float and axes.tensor):
        return None
    if sorted(others := known_axes(axes, x.rank)) != [0, *range(2, x.rank)]:
        return None
    total = ops.ReduceSum(x, axes, **node.attributes)
    return total / cast(element_count(sizes(x, others)), x.type)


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
