"""`--static-shape`: sizes that are fixed become constants, and what follows from them folds."""

from moconv import ops
from moconv.graph import Node, Value, constant, types
from moconv.graph.dims import static
from moconv.plugin import op_replacement


def _folded(node: Node) -> Value | None:
    shape = static(node.inputs[0].shape)
    return None if shape is None else constant(shape, types.i64)


fold_shapes = op_replacement(
    "fold-static-shapes",
    ops.ShapeOf,
    run_after=["lowered"],
    when=lambda x: bool(x.get("static_shape")),
)(_folded)
fold_shapes_of_workarounds = op_replacement(
    "ir.fold-static-shapes", ops.ShapeOf, target="ir", when=lambda x: bool(x.get("static_shape"))
)(_folded)
