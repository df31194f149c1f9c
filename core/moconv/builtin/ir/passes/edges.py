"""Ops that the runtime gets wrong, or refuses, at the ends of an axis."""

from math import nan

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier
from moconv.builtin.ir.passes.neighbours import is_constant, producers
from moconv.builtin.ir.passes.placement import expansion, guard
from moconv.graph import Graph, Node, Value, constant, types
from moconv.graph.dims import normal_axes, normal_axis
from moconv.lowerings.basics import along, arange, cast, pad_axis, size
from moconv.lowerings.indexing import non_negative_indices
from moconv.lowerings.padding import Window
from moconv.lowerings.pooling import pad_and_max_pool
from moconv.ops.checks import known_axes
from moconv.plugin import body_replacement, op_replacement

_ENDS = -(2**63), 2**63 - 1


@body_replacement("ir.same-pooling", **expansion(before=["ir.exact-integers", "ir.fake-quantize"]))
def same_pooling(graph: Graph) -> Graph:
    """A MaxPool with `same` padding becomes a Pad and a MaxPool, if it dilates or gives indices.

    At dynamic sizes, the runtime misplaces the padding of such a MaxPool.
    """
    changes: dict[Value, Value] = {}
    for node in graph.nodes_of(ops.MaxPool):
        (x,), window = node.inputs, Window(**node.attributes)
        if not window.auto_pad.startswith("same") or x.shape is None:
            continue
        if max(window.dilations) > 1 or graph.uses(node.outputs[1]):
            changes.update(zip(node.outputs, pad_and_max_pool(x, window), strict=True))
    return graph.substitute(changes)


@op_replacement("ir.gather-elements", ops.GatherElements, **expansion(once=True))
def gather_elements(node: Node) -> Value | None:
    """GatherElements gets indices from 0, and an input that is cut to their size on the other axes.

    The runtime takes no others. It would drop a Slice in that place, so a Gather cuts, and a
    barrier hides the model's own.
    """
    x, indices = node.inputs
    if x.shape is None or indices.shape is None:
        return None
    axis = normal_axis(node.attributes["axis"], x.rank)
    x = barrier(x) if any(source.op is ops.Slice for source in producers(x)) else x
    for at, (length, wanted) in enumerate(zip(x.dims, indices.dims, strict=True)):
        is_always_equal = length is wanted and not isinstance(length, int)
        if at != axis and not is_always_equal:
            x = ops.Gather(x, arange(size(indices, at)), at)
    return ops.GatherElements(x, non_negative_indices(indices, size(x, axis)), axis=axis)


@op_replacement("ir.short-signals", ops.RDFT, ops.IRDFT, **expansion(once=True))
def short_signals(node: Node) -> Value | None:
    """A signal that may be shorter than its RDFT or IRDFT reads is padded with zeros first.

    The runtime's ops do not pad.
    """
    x, axes, lengths = node.inputs
    if x.shape is None:
        return None
    is_inverse = node.op is ops.IRDFT
    chosen = normal_axes(axes.ints("the axes"), x.rank - is_inverse)
    for at, axis in enumerate(chosen):
        length = ops.Gather(lengths, at, 0)
        length = length / 2 + 1 if is_inverse and axis == chosen[-1] else length
        x = pad_axis(x, axis, 0, ops.Maximum(length - size(x, axis), 0))
    return (ops.IRDFT if is_inverse else ops.RDFT)(x, axes, lengths)


@op_replacement("ir.lookups", ops.Gather, **expansion(once=True))
def lookups(node: Node) -> Value | None:
    """A row that is looked up outside a table of weights, such as an embedding, is made NaN.

    The runtime gives zeros, where a framework raises an error.
    """
    table, indices, axis = node.inputs
    is_table = table.type.is_float and table.rank > 1 and is_constant(table)
    if not is_table or indices.known is not None or is_constant(indices):
        return None
    if node.attributes["batch_dims"] or known_axes(axis, table.rank) != (0,):
        return None
    count, places = table.dims[0], cast(indices, types.i64)
    if not isinstance(count, int):
        return None
    spoiler = ops.Select((places < count) & (places >= -count), constant(-0.0, table.type), nan)
    y = ops.Gather(table, indices, axis)
    return y + along(spoiler, 0, y.rank)


@op_replacement("ir.open-ends", ops.Slice, **guard())
def open_ends(node: Node) -> Value | None:
    """A Slice to the end of an open axis gets the largest 64-bit integer as its stop.

    The runtime takes any other for a bound on the size, with which arithmetic on sizes overflows.
    """
    x, starts, stops, steps, axes = node.inputs
    if not (stops.tensor and axes.tensor):
        return None
    limits = stops.ints("the stops")
    opened = [
        stop if abs(stop) < ops.END or isinstance(x.dims[axis], int) else _ENDS[stop > 0]
        for stop, axis in zip(limits, axes.ints("the axes"), strict=True)
    ]
    if tuple(opened) == limits:
        return None
    return ops.Slice(x, cast(starts, types.i64), opened, cast(steps, types.i64), axes)
