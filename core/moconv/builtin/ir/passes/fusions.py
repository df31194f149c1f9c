"""Patterns that the runtime takes for one op, although that op computes something else."""

from collections.abc import Iterator

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier, behind_barrier
from moconv.builtin.ir.passes.neighbours import is_constant, passed_on, producers, with_constant
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value
from moconv.graph.builder import build
from moconv.graph.dims import may_equal
from moconv.lowerings.basics import unsqueeze
from moconv.ops.checks import known_axes
from moconv.plugin import body_replacement, op_replacement

_MOST_STEPS = 8
_IN_A_PRELU = (ops.Abs, ops.Multiply, ops.Negative, ops.ReLU, ops.Subtract)


@op_replacement("ir.abs-of-concat", ops.Abs, **guard())
def abs_of_concat(node: Node) -> Value | None:
    """Puts a barrier between a Concat of vectors and its Abs.

    The runtime moves the Abs before the Concat, which changes it for its other readers too.
    """
    (x,) = node.inputs
    if x.rank == 1 and any(source.op is ops.Concat for source in producers(x)):
        return ops.Abs(barrier(x))
    return None


@op_replacement("ir.gathers-of-new-axes", ops.Gather, **guard())
def gathers_of_new_axes(node: Node) -> Value | None:
    """Puts a barrier between an Unsqueeze and a Gather that repeats the new axis.

    The runtime drops both, as if the indices were one scalar.
    """
    x, indices, axis = node.inputs
    if not (indices.rank and is_constant(indices) and x.dims[known_axes(axis, x.rank)[0]] == 1):
        return None
    is_new = any(source.op is ops.Unsqueeze for source in producers(x))
    return behind_barrier(node, x) if is_new else None


@body_replacement("ir.prelu-by-hand", **guard())
def prelu_by_hand(graph: Graph) -> Graph:
    """In `ReLU(x) - slope * ReLU(-x)` and its like, the slope gets all the axes of x.

    The runtime makes a PReLU of them. That lays a vector along axis 1, and never broadcasts x.
    """
    changes = {}
    for relu in graph.nodes_of(ops.ReLU):
        (x,), (positive,) = relu.inputs, relu.outputs
        for total in graph.uses(positive):
            if total is None or total.op not in (ops.Add, ops.Subtract):
                continue
            for product, factor, slope in _slopes(total, positive):
                if _may_enlarge(slope, x):
                    changes[product.outputs[0]] = barrier(factor * slope)
                elif slope.rank == 1 < x.rank and slope.dims != (1,):
                    changes[product.outputs[0]] = factor * unsqueeze(slope, range(x.rank - 1))
    return graph.substitute(changes)


def _slopes(total: Node, positive: Value) -> Iterator[tuple[Node, Value, Value]]:
    """Each product with a constant in the other term, with its two factors."""
    value = total.inputs[1] if total.inputs[0] is positive else total.inputs[0]
    for _ in range(_MOST_STEPS):
        node = value.producer
        if node is None or not (node.op in _IN_A_PRELU or passed_on(node) is not None):
            return
        operands = with_constant(node)
        if operands and node.op is ops.Multiply:
            yield node, *operands
        value = operands[0] if operands else node.inputs[0]


def _may_enlarge(constant: Value, x: Value) -> bool:
    pairs = zip(constant.dims[::-1], x.dims[::-1], strict=False)
    return constant.rank > x.rank or any(own != 1 and may_equal(size, 1) for own, size in pairs)


@body_replacement("ir.dropped-axes", **guard(after=["ir.computed-axes"]))
def dropped_axes(graph: Graph) -> Graph:
    """Puts a barrier behind a sum or mean without `keep_dims` that is broadcast to its old rank.

    The runtime takes that for a softmax or a normalization, as if the axes had been kept.
    """
    changes = {}
    for node in graph.nodes_of(ops.ReduceSum, ops.ReduceMean, ops.ReduceMax):
        x, (y,) = node.inputs[0], node.outputs
        if y.type.is_float and 0 < y.rank < x.rank and _is_broadcast(y, x.rank, graph):
            changes[y] = barrier(build(node.op, node.inputs, node.attributes)[0])
    return graph.substitute(changes)


def _is_broadcast(y: Value, rank: int, graph: Graph) -> bool:
    values = [y]
    for _ in range(_MOST_STEPS):
        users = {use for x in values for use in graph.uses(x) if use and use.op.elementwise}
        values = [use.outputs[0] for use in users]
        if any(x.rank >= rank for x in values):
            return True
    return False


@op_replacement("ir.scaled-windows", *ops.CONVOLUTIONS[:2], **guard())
def scaled_windows(node: Node) -> Value | None:
    """Puts a barrier between a convolution and a scale of its input along a spatial axis.

    If the kernel has the same size there, the runtime multiplies the scale into the weights.
    """
    x = value = node.inputs[0]
    for _ in range(_MOST_STEPS):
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


@body_replacement("ir.linear-channels", **guard())
def linear_channels(graph: Graph) -> Graph:
    """Puts a barrier between a linear layer on 4 axes or more and a constant along axis 1.

    The runtime takes that axis for the layer's channels, and applies the constant along the last.
    """
    changes = {}
    for product in graph.nodes_of(ops.MatMul):
        y = product.outputs[0]
        if y.rank < 4 or not is_constant(product.inputs[1]):
            continue
        while (node := _only_reader(y, graph)) and _may_fuse(node):
            if any(_lies_along_axis_1(x, y.rank, node) for x in node.inputs if x is not y):
                changes[node.outputs[0]] = behind_barrier(node, y)
                break
            y = node.outputs[0]
    return graph.substitute(changes)


def _only_reader(x: Value, graph: Graph) -> Node | None:
    """The runtime may fold a ShapeOf, and may share two nodes that are equal."""
    readers = [use for use in graph.uses(x) if use and use.op is not ops.ShapeOf]
    return readers[0] if readers and len({use.op for use in readers}) == 1 else None


def _may_fuse(node: Node) -> bool:
    is_arithmetic = node.op.elementwise or node.op in (ops.PReLU, ops.BatchNormInference)
    return is_arithmetic or passed_on(node) is not None


def _lies_along_axis_1(x: Value, rank: int, user: Node) -> bool:
    if not (x.type.is_float and is_constant(x)):
        return False
    if user.op in (ops.PReLU, ops.BatchNormInference) and x.rank == 1:
        return x.dims != (1,)
    return x.rank >= rank - 1 and x.dims[1 - rank] != 1
