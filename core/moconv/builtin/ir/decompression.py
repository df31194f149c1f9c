"""The layers that stand for compressed weights. The runtime fuses them into their user."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier
from moconv.compression.quantized import Quantized
from moconv.compression.selection import Use
from moconv.graph import Tensor, Value, constant
from moconv.graph.builder import unfolded


def decompress(weights: Quantized, use: Use) -> Value:
    """(levels - zero) * scale. Where the runtime would mistake the axes, it is done on loading."""

    def named(tensor: Tensor, suffix: str) -> Value:
        value = constant(tensor)
        value.name = weights.weight.name + suffix
        return value

    levels, zero = (
        unfolded(ops.Convert, [x], destination_type=weights.scale.type)
        for x in (named(weights.levels, ""), named(weights.zero, "/zero"))
    )
    if not _is_fused_rightly(use):
        levels = barrier(levels)
    return (levels - zero) * named(weights.scale, "/scale")


def _is_fused_rightly(use: Use) -> bool:
    """So is a table, a matrix after the data, or a batch of them with their outputs first."""
    node, rank = use.node, use.node.inputs[use.position].rank
    if node.op is ops.MatMul and use.position == 1:
        return rank == 2 or (rank == 3 and node.attributes["transpose_b"])
    return node.op is ops.Gather and rank == 2
