"""Writes at positions that may repeat."""

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import cast, element_count, shape_of, size, sizes, unsqueeze, vector


def scatter_rows(x: Value, rows: Value, updates: Value, reduction: str) -> Value:
    """Combine each row of the updates with the row of x that a vector names."""
    places = ops.Broadcast(ops.Reshape(rows, [-1, *[1] * (x.rank - 1)]), shape_of(updates))
    return ops.ScatterElementsUpdate(x, places, updates, 0, reduction=reduction)


def scatter_along_axis(x: Value, update: Value, places: Value, axis: int) -> Value:
    """Put the update into x along an axis. `places` is [batch, the update's size on that axis]."""
    axis = normal_axis(axis, x.rank)
    places = unsqueeze(places, [at for at in range(1, x.rank) if at != axis])
    return ops.ScatterElementsUpdate(x, ops.Broadcast(places, shape_of(update)), update, axis)


def scatter_nd(x: Value, indices: Value, updates: Value, reduction: str) -> Value:
    """As ScatterNDUpdate, with one of ScatterElementsUpdate's reductions."""
    depth = indices.dims[-1] if indices.rank else None
    if not isinstance(depth, int) or not 0 < depth <= x.rank:
        raise ConversionError(f"indices {indices.describe()} do not fit {x.describe()}")
    indices = cast(indices, types.i64)
    rows = ops.Gather(indices, 0, -1)
    for axis in range(1, depth):
        rows = rows * size(x, axis) + ops.Gather(indices, axis, -1)
    count, rest = element_count(sizes(x, range(depth))), sizes(x, range(depth, x.rank))
    listed = ops.Reshape(updates, vector(element_count(shape_of(rows)), rest))
    y = scatter_rows(ops.Reshape(x, vector(count, rest)), rows, listed, reduction)
    return ops.Reshape(y, shape_of(x))
