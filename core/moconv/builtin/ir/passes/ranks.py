"""Arithmetic on more axes than the runtime's kernels are usually made for."""

from moconv import ops
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Node, Value
from moconv.graph.builder import build
from moconv.lowerings.basics import broadcast_shapes, scalar, shape_of
from moconv.plugin import op_replacement

_MOST_AXES = 6
_ARITHMETIC = [op for op in ops.STANDARD if op.elementwise and op is not ops.Convert]


@op_replacement("ir.many-axes", ops.Broadcast, *_ARITHMETIC, **guard(after=["ir.added-axes"]))
def many_axes(node: Node) -> Value | None:
    """An elementwise op on more than 6 axes works on vectors, and a two-way Broadcast goes one way.

    At dynamic shapes, the runtime takes a kernel for the same op on fewer axes from its cache.
    """
    (y,) = node.outputs
    if y.rank <= _MOST_AXES or node.attributes.get("mode") == "numpy":
        return None
    if node.op is ops.Broadcast:
        x, target = node.inputs
        return ops.Broadcast(x, broadcast_shapes([shape_of(x), target], y.rank), mode="numpy")
    shape = broadcast_shapes([shape_of(x) for x in node.inputs if x.rank], y.rank)

    def flat(x: Value) -> Value:
        if x.tensor and set(x.dims) <= {1} and len(node.inputs) > 1:
            return scalar(x)
        return ops.Reshape(ops.Broadcast(x, shape, mode="numpy"), [-1])

    return ops.Reshape(build(node.op, list(map(flat, node.inputs)), node.attributes)[0], shape)
