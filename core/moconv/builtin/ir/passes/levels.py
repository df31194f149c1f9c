"""FakeQuantize with a number of levels that the runtime does not keep."""

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Node, Value
from moconv.lowerings.quantization import fake_quantize
from moconv.plugin import op_replacement


@op_replacement("ir.odd-levels", ops.FakeQuantize, **expansion(before=["ir.fake-quantize"]))
def odd_levels(node: Node) -> Value | None:
    """A FakeQuantize becomes arithmetic unless it has 256 levels, or 255 on weights.

    The runtime would move it to 256 levels.
    """
    x, levels = node.inputs[0], node.attributes["levels"]
    if levels == 256 or (levels == 255 and _is_weights(x)):
        return None
    return fake_quantize(*node.inputs, levels=levels)


def _is_weights(x: Value) -> bool:
    """A constant, or a large one's transpose, which stays an op."""
    return all(y.tensor for y in (x.producer.inputs if x.producer else [x]))
