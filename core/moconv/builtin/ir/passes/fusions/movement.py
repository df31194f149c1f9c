"""Ops that only move elements, and that the runtime would drop or reorder wrongly."""

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier, behind_barrier
from moconv.builtin.ir.passes.neighbours import is_constant, producers
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value
from moconv.graph.dims import may_equal
from moconv.ops.checks import known_axes
from moconv.plugin import body_replacement, op_replacement
from moconv.source import reachable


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


@op_replacement("ir.rejoined-parts", ops.Concat, **guard())
def rejoined_parts(node: Node) -> Value | None:
    """Puts a barrier into a Concat that repeats the parts of one Split, or joins them squeezed.

    The runtime takes these for an Interpolate and a Transpose, but mistakes their axes.
    """
    sources = [x.producer for x in node.inputs]
    if squeezes := [source for source in sources if source and source.op.reshapes]:
        sources = [squeeze.inputs[0].producer for squeeze in squeezes]
    elif len(set(node.inputs)) == len(node.inputs):
        return None
    split = sources[0]
    if split and split.op is ops.Split and sources.count(split) == len(node.inputs):
        return behind_barrier(node, node.inputs[0])
    return None


@body_replacement("ir.repeated-repeats", **guard())
def repeated_repeats(graph: Graph) -> Graph:
    """Puts a barrier before the repetition of an image that may have one channel, if it comes of
    another repetition, a convolution or a pooling.

    The runtime may take such an image for channels last, and then mixes up its axes.
    """
    changes, images = {}, None
    for node in graph.nodes_of(ops.Broadcast, ops.Concat):
        x, (y,) = node.inputs[0], node.outputs
        if not _repeats(node) or x.shape is None or y.shape is None or x.rank != y.rank:
            continue
        if x.rank not in (4, 5) or is_constant(x):
            continue
        if node.op is ops.Concat or may_equal(x.dims[1], 1):  # reshaping may make any size 1
            images = _images(graph) if images is None else images
            if x in images or any(map(_repeats, producers(x))):
                changes[y] = behind_barrier(node, x)
    return graph.substitute(changes)


def _images(graph: Graph) -> set[Value]:
    """The tensors of 4 or 5 axes that follow from an op which prefers channels last."""

    def results(x: Value) -> list[Value]:
        outputs = (y for use in graph.uses(x) if use for y in use.outputs)
        return [y for y in outputs if len(y.shape or ()) in (4, 5)]

    sources = graph.nodes_of(*ops.CONVOLUTIONS, ops.MaxPool, ops.AvgPool, ops.Interpolate)
    return set(reachable([node.outputs[0] for node in sources], results))


def _repeats(node: Node) -> bool:
    """The runtime makes a Broadcast or a Tile of a Concat that has only one input, repeated."""
    if node.op is ops.Concat:
        return len(set(node.inputs)) == 1
    return node.op in (ops.Broadcast, ops.Tile)


@op_replacement("ir.reduced-views", *ops.REDUCTIONS, **guard(after=["ir.computed-axes"]))
def reduced_views(node: Node) -> Value | None:
    """Puts a barrier between a reduction and an Unsqueeze or a Reshape that adds axes of size 1.

    The runtime reduces first, and then adds them in the wrong places.
    """
    x = node.inputs[0]
    for view in producers(x):
        if view.op.reshapes and _adds_ones(view.inputs[0], view.outputs[0]):
            return behind_barrier(node, x)
    return None


def _adds_ones(before: Value, after: Value) -> bool:
    return 0 < after.rank - before.rank <= after.dims.count(1) - before.dims.count(1)
