"""What the runtime would move into, or out of, a convolution."""

from collections.abc import Sequence

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier, behind_barrier
from moconv.builtin.ir.passes.neighbours import (
    MOST_STEPS,
    is_constant,
    passed_on,
    producers,
    with_constant,
)
from moconv.builtin.ir.passes.origins import from_data
from moconv.builtin.ir.passes.placement import expansion, guard
from moconv.graph import Graph, Node, Range, Value
from moconv.graph.builder import build
from moconv.graph.dims import bounds, normal_axis, static
from moconv.ops.checks import known_axes
from moconv.plugin import body_replacement, op_replacement
from moconv.source import reachable


@op_replacement("ir.scaled-windows", ops.Convolution, ops.GroupConvolution, **guard())
def scaled_windows(node: Node) -> Value | None:
    """Puts a barrier between a convolution and a scale of its input along a spatial axis.

    If the kernel has the same size there, the runtime multiplies the scale into the weights.
    """
    x = value = node.inputs[0]
    for _ in range(MOST_STEPS):
        if (source := value.producer) is None:
            break
        if source.op in (ops.Multiply, ops.Divide) and (operands := with_constant(source)):
            value, scale = operands
            if any(size != 1 for size in scale.dims[2 - x.rank :]):
                return behind_barrier(node, x)
        elif source.op in (ops.Negative, ops.Pad) or passed_on(source) is not None:
            value = operands[0] if (operands := with_constant(source)) else source.inputs[0]
        else:
            break
    return None


@op_replacement("ir.wide-padding", ops.Convolution, ops.GroupConvolution, **guard())
def wide_padding(node: Node) -> Value | None:
    """Padding that holds a whole window becomes a Pad, and a barrier keeps it from being fused.

    If all of a thread's windows lie in the padding, the kernel ends the process.
    """
    (x, weights), window = node.inputs, node.attributes
    if x.shape is None or window["auto_pad"] != "explicit":
        return None
    margins = [window["pads_begin"][-1], window["pads_end"][-1]]
    for source in producers(x):
        if source.op is ops.Pad and source.attributes["pad_mode"] == "constant":
            added = (bounds(pads.elements()[-1])[0] for pads in source.inputs[1:3])
            margins = [a + max(b, 0) for a, b in zip(margins, added, strict=True)]
    if max(margins) <= (bounds(weights.dims[-1])[1] - 1) * window["dilations"][-1]:
        return None
    pads = {name: window[name] for name in ("pads_begin", "pads_end")}
    if any(map(any, pads.values())):
        x = ops.Pad(x, *([0, 0, *counts] for counts in pads.values()), 0, pad_mode="constant")
    unpadded = window | dict.fromkeys(pads, (0,) * (x.rank - 2))
    return build(node.op, [barrier(x), weights], unpadded)[0]


@op_replacement("ir.pointwise-strides", ops.Convolution, **expansion())
def pointwise_strides(node: Node) -> Value | None:
    """A strided 1x1 convolution after a Pad, Split or broadcast becomes a Slice and a plain one.

    The runtime moves the stride to earlier layers, but not the padding, and fails at the others.
    """
    (x, weights), window = node.inputs, node.attributes
    if max(window["strides"]) == 1 or any(size != 1 for size in weights.dims[2:]):
        return None
    if any((*window["pads_begin"], *window["pads_end"])) and window["auto_pad"] == "explicit":
        x = ops.Pad(
            x, [0, 0, *window["pads_begin"]], [0, 0, *window["pads_end"]], 0, pad_mode="constant"
        )
    elif not (any(source.op is ops.Pad for source in producers(x)) or _resists_strides(x)):
        return None
    count = x.rank - 2
    x = ops.Slice(x, [0] * count, [ops.END] * count, window["strides"], range(2, x.rank))
    return ops.Convolution(x, weights)


def _resists_strides(x: Value) -> bool:
    """Whether the arithmetic before it follows an op with several outputs, or mixes ranks."""

    def operands(value: Value) -> Sequence[Value]:
        node = value.producer
        return node.inputs if node and node.op.elementwise else ()

    values = [value for value in reachable([x], operands) if not is_constant(value)]
    sources = [value.producer for value in values if value.producer]
    is_split = any(len(node.outputs) > 1 and node.op is not ops.MaxPool for node in sources)
    return is_split or any(value.rank != x.rank for value in values)


@op_replacement("ir.split-convolutions", ops.Concat, **guard())
def split_convolutions(node: Node) -> Value | None:
    """Puts a barrier into a Concat of convolutions of a Split's parts, unless they are groups.

    The runtime makes one grouped convolution of them, whatever their order, axis and windows.
    """
    convolutions = [
        x.producer for x in node.inputs if x.producer and x.producer.op is ops.Convolution
    ]
    if len(convolutions) < len(node.inputs):
        return None
    parts = [convolution.inputs[0] for convolution in convolutions]
    if (split := parts[0].producer) is None or split.op not in (ops.Split, ops.VariadicSplit):
        return None
    axes = (
        normal_axis(node.attributes["axis"], parts[0].rank),
        *known_axes(split.inputs[1], parts[0].rank),
    )
    are_alike = all(x.attributes == convolutions[0].attributes for x in convolutions)
    if parts == list(split.outputs) and axes == (1, 1) and are_alike:
        return None
    return behind_barrier(node, node.inputs[0])


@body_replacement("ir.shuffled-channels", **expansion())
def shuffled_channels(graph: Graph) -> Graph:
    """A Gather that may reorder channels takes its indices as a matrix, unless it swaps pairs.

    The runtime reorders the next convolution's weights in the same way, rather than the opposite.
    """
    if not graph.nodes_of(ops.Convolution):
        return graph
    gathers = [node for node in graph.nodes_of(ops.Gather) if _may_shuffle(node)]
    data = from_data(graph) if gathers else set()
    changes = {}
    for node in gathers:
        x, indices, axis = node.inputs
        if indices not in data:
            y = ops.Gather(x, ops.Unsqueeze(indices, [0]), axis)
            changes[node.outputs[0]] = ops.Squeeze(y, known_axes(axis, x.rank))
    return graph.substitute(changes)


def _may_shuffle(gather: Node) -> bool:
    x, indices, axis = gather.inputs
    if x.rank < 3 or indices.rank != 1 or gather.attributes["batch_dims"]:
        return False
    if (
        not isinstance(count := indices.dims[0], int)
        or x.dims[known_axes(axis, x.rank)[0]] != count
    ):
        return False
    if not indices.tensor:
        return True
    order = indices.ints("the indices")
    only_swaps = all(0 <= at < count and order[at] == place for place, at in enumerate(order))
    return len(set(order)) == count and not only_swaps


@op_replacement("ir.open-sums", ops.Add, **guard())
def open_sums(node: Node) -> Value | None:
    """Puts a barrier between a convolution and a sum with an open tensor that is shaped otherwise.

    The runtime fuses the sum into the convolution, and errs if that has a fixed shape or one
    channel, or if the other has an open size of at most 1.
    """
    for x, other in (node.inputs, node.inputs[::-1]):
        if other.shape is None or static(other.shape) is not None or not _is_convolved(x):
            continue
        is_stretched = any(isinstance(dim, Range) and bounds(dim)[1] <= 1 for dim in other.dims)
        if static(x.shape) or is_stretched or x.dims[1] == 1:
            return behind_barrier(node, x)
    return None


def _is_convolved(x: Value) -> bool:
    """With or without a bias."""
    terms = x.producer.inputs if x.producer and x.producer.op is ops.Add else [x]
    return any(term.producer and term.producer.op in ops.CONVOLUTIONS for term in terms)
