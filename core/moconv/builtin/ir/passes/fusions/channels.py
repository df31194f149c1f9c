"""Layers into which the runtime fuses a constant for each channel, at the wrong axis."""

from collections.abc import Iterator, Sequence

from moconv import ops
from moconv.builtin.ir.passes.barriers import behind_barrier
from moconv.builtin.ir.passes.neighbours import is_constant, passed_on, readers
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Range, Value
from moconv.graph.dims import bounds, may_equal, static
from moconv.plugin import body_replacement

_AFFINE = (ops.Add, ops.Subtract, ops.Multiply, ops.Divide, ops.BatchNormInference)
"""With constants, the runtime takes these into a convolution's weights and bias."""


@body_replacement("ir.mistaken-channels", **guard(after=["ir.computed-axes"]))
def mistaken_channels(graph: Graph) -> Graph:
    """Puts a barrier before a constant along axis 1, after a linear layer on 4 axes or more, or a
    reduction of 3 axes. Likewise along the last axis of a product, if that is open or the
    product is of 2 by 2 matrices.

    The runtime fuses the constant into the layer, and applies it along another axis or fails.
    """
    changes = {}
    for layer in graph.nodes_of(ops.MatMul, *ops.REDUCTIONS):
        y = layer.outputs[0]
        if layer.op is ops.MatMul:
            axes = [1] if is_constant(layer.inputs[1]) and _rank_when_fused(y, graph) >= 4 else []
            axes += [y.rank - 1] if y.rank and isinstance(y.dims[-1], Range) else []
            axes += [y.rank - 1] if _may_be_tiny(layer) else []
        else:
            axes = [0, 1] if layer.inputs[0].rank == 3 and y.type.is_float else []
        for node, x in _fusable_after(y, graph) if axes else ():
            if any(axis in axes for c in node.inputs for axis in _axes_of_constant(c, node)):
                changes[node.outputs[0]] = behind_barrier(node, x)
                break
    return graph.substitute(changes)


def _may_be_tiny(product: Node) -> bool:
    """Matrices of at most 2 by 2 have a kernel of their own. Reshaping may leave so few rows."""
    a, (y,) = product.inputs[0], product.outputs
    inner = a.dims[-2 if product.attributes["transpose_a"] and a.rank > 1 else -1]
    return y.dims[-1:] == (2,) and bounds(inner)[0] <= 2


def _rank_when_fused(y: Value, graph: Graph) -> int:
    """The runtime drops the Reshapes to a matrix and back that PyTorch puts around a product."""
    match readers(y, graph):
        case [Node(op=ops.Reshape, outputs=[z])] if y.rank == 2 and z.dims[-1:] == y.dims[-1:]:
            return z.rank
    return y.rank


@body_replacement("ir.single-pixels", **guard())
def single_pixels(graph: Graph) -> Graph:
    """Puts a barrier between a convolution's activation and a constant for each channel,
    where open sizes may leave one pixel of one image.

    In bfloat16 the runtime then skips the fused constant, or fails.
    """
    changes = {}
    for layer in graph.nodes_of(ops.Convolution, ops.GroupConvolution):
        (y,) = layer.outputs
        if static(y.shape) or not all(may_equal(size, 1) for size in (y.dims[0], *y.dims[2:])):
            continue
        is_affine = True
        while len(uses := readers(y, graph)) == 1 and (node := uses[0]) and _may_fuse(node):
            has_weights = any(1 in _axes_of_constant(c, node) for c in node.inputs)
            is_affine &= node.op in _AFFINE and all(x is y or is_constant(x) for x in node.inputs)
            if has_weights and not is_affine and node.op is not ops.FakeQuantize:
                changes[node.outputs[0]] = behind_barrier(node, y)
                break
            (y,) = node.outputs
        else:  # an activation that is written by hand branches
            for node, x in _fusable_after(y, graph):
                if any(1 in _axes_of_constant(c, node) for c in node.inputs):
                    changes[node.outputs[0]] = behind_barrier(node, x)
    return graph.substitute(changes)


def _fusable_after(y: Value, graph: Graph) -> Iterator[tuple[Node, Value]]:
    """The nodes that are computed from y and constants alone, each with a computed input.

    They may branch and join, since the runtime makes one op of an activation written by hand.
    """
    values, known = [y], {y}
    for x in values:
        uses = readers(x, graph)
        if not all(use and _may_fuse(use) for use in uses):
            continue
        for node in filter(None, uses):
            (result,) = node.outputs
            if result not in known and all(a in known or is_constant(a) for a in _operands(node)):
                yield node, x
                values.append(result)
                known.add(result)


def _may_fuse(node: Node) -> bool:
    is_activation = node.op.elementwise or node.op in (ops.PReLU, ops.BatchNormInference)
    return is_activation or passed_on(node) is not None


def _operands(node: Node) -> Sequence[Value]:
    return node.inputs if node.op.elementwise else node.inputs[:1]


def _axes_of_constant(x: Value, user: Node) -> list[int]:
    """The axes of the user's result along which x varies, if it is a constant."""
    if not (x.type.is_float and is_constant(x)):
        return []
    is_along_channels = user.op in (ops.PReLU, ops.BatchNormInference) and x.rank == 1
    first = 1 if is_along_channels else user.outputs[0].rank - x.rank
    return [axis for axis, size in enumerate(x.dims, first) if size != 1]
