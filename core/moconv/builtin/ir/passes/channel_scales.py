"""The runtime takes a scale into the weights of the convolution before it, at every compilation."""

import numpy as np

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Array, Graph, Node, Op, Value, constant, types
from moconv.plugin import body_replacement


@body_replacement("ir.channel-scales", **expansion(before=["ir.one-channel-convolution"]))
def channel_scales(graph: Graph) -> Graph:
    """`Convolution(x, w) * scale + shift` becomes `Convolution(x, w * scale) + shift`.

    No fault: the runtime would do it at every compilation, which doubles the time that a ResNet
    takes to load.
    """
    changes = {}
    for node in graph.nodes_of(ops.Convolution, ops.GroupConvolution):
        (x, weights), (y,) = node.inputs, node.outputs
        if not (weights.tensor and y.type is types.f32 and graph.only_use(weights)):
            continue
        if not (affine := _following(y, graph)):
            continue
        last, scale, shift = affine
        assert isinstance(node.op, Op)
        y = node.op(x, constant(weights.tensor.scaled(scale)), **node.attributes)
        changes[last] = y + shift.reshape(1, -1, *[1] * (y.rank - 2))
    return graph.substitute(changes)


def _following(y: Value, graph: Graph) -> tuple[Value, Array, Array] | None:
    """The last value that is `y * scale + shift`, with a finite number of each for each channel."""
    if y.shape is None or not isinstance(channels := y.dims[1], int) or not channels:
        return None
    scale, shift, is_scaled = np.ones(channels), np.zeros(channels), False
    with np.errstate(all="ignore"):
        while (node := graph.only_use(y)) and (step := _as_affine(node, y)):
            scale, shift = scale * step[0], shift * step[0] + step[1]
            y, is_scaled = node.outputs[0], is_scaled or node.op is not ops.Add
        scale, shift = scale.astype(np.float32), shift.astype(np.float32)
    return (y, scale, shift) if is_scaled and np.isfinite([scale, shift]).all() else None


def _as_affine(node: Node, y: Value) -> tuple[Array | float, Array | float] | None:
    others = [x for x in node.inputs if x is not y]
    if not all(x.tensor for x in others):
        return None
    if node.op is ops.BatchNormInference and node.inputs[0] is y:
        gamma, beta, mean, variance = (x.array("a parameter").astype(float) for x in others)
        factor = gamma / np.sqrt(variance + node.attributes["epsilon"])
        return factor, beta - mean * factor
    if node.op in (ops.Add, ops.Multiply) and _is_per_channel(others[0], y):
        numbers = others[0].array("an operand").ravel()
        return (1, numbers) if node.op is ops.Add else (numbers, 0)
    return None


def _is_per_channel(x: Value, y: Value) -> bool:
    sizes = enumerate(x.dims, y.rank - x.rank)
    return x.rank <= y.rank and all(
        size == 1 or (axis == 1 and size == y.dims[1]) for axis, size in sizes
    )
