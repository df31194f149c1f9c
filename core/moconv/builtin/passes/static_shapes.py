"""`--static-shape`: sizes that are fixed become constants, and what follows from them folds."""

from moconv import ops
from moconv.graph import Node, Value, constant, types
from moconv.graph.dims import static
from moconv.plugin import Options, op_replacement


def _fold(node: Node) -> Value | None:
    """With `--static-shape`, the ShapeOf of a fixed shape becomes a constant.

    No fault: it also has to fold the sizes that the passes for the runtime read.
    """
    shape = static(node.inputs[0].shape)
    return None if shape is None else constant(shape, types.i64)


def _is_asked_for(options: Options) -> bool:
    return options.static_shape


fold_shapes = op_replacement(
    "fold-static-shapes", ops.ShapeOf, run_after=["optimized"], when=_is_asked_for
)(_fold)
fold_shapes_of_workarounds = op_replacement(
    "ir.fold-static-shapes",
    ops.ShapeOf,
    target="ir",
    run_after=["target-fixed"],
    when=_is_asked_for,
)(_fold)
