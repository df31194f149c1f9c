"""Copies of an image, interleaved by BatchToSpace, are a nearest upsampling."""

from math import prod

from moconv import ops
from moconv.graph import Graph, Node, Value
from moconv.lowerings.basics import sizes, transpose
from moconv.lowerings.blocks import BatchToSpace
from moconv.lowerings.resize import resize
from moconv.lowerings.sampling import Sampling
from moconv.plugin import Constant, Pattern, body_replacement

_INTERLEAVED = Pattern(
    BatchToSpace,
    Pattern(ops.Tile, Pattern(ops.Unsqueeze, "x", Constant("axis")), Constant("repeats")),
    Constant("begin"),
    Constant("end"),
)


@body_replacement("tf.tiled-upsampling", run_before=["tf.lower-batch-to-space"])
def tiled_upsampling(graph: Graph) -> Graph:
    changes = {}
    for node in graph.nodes_of(BatchToSpace):
        bound = _INTERLEAVED.match(node, graph)
        if bound and (y := _upsampled(node.attributes["block"], **bound)) is not None:
            changes[node.outputs[0]] = ops.Unsqueeze(y, [0])
            changes |= {
                use.outputs[0]: y
                for use in graph.uses(node.outputs[0])
                if use and _drops_first_axis(use)
            }
    return graph.substitute(changes)


def _upsampled(
    block: tuple[int, ...], x: Value, axis: Value, repeats: Value, begin: Value, end: Value
) -> Value | None:
    """x is [*spatial, channels, batch]."""
    if (
        x.shape is None
        or x.rank != len(block) + 2
        or axis.ints("the axis") not in ((0,), (-x.rank - 1,))
    ):
        return None
    is_cropped = any(begin.ints("crops") + end.ints("crops"))
    if is_cropped or repeats.ints("repeats") != (prod(block), *[1] * x.rank):
        return None
    x, spatial = transpose(x, [x.rank - 1, x.rank - 2, *range(len(block))]), range(2, x.rank)
    y = resize(x, spatial, Sampling("nearest", "asymmetric", "floor"), sizes(x, spatial) * block)
    return transpose(y, [*spatial, 1, 0])


def _drops_first_axis(node: Node) -> bool:
    is_plain = node.op is ops.Squeeze or (node.op is ops.Gather and node.inputs[1].shape == ())
    return is_plain and all(x.tensor and x.ints("an axis") == (0,) for x in node.inputs[1:])
