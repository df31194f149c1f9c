"""Ops that reorder, join, cut, pad or repeat elements."""

from collections.abc import Sequence

from moconv import ConversionError, ops
from moconv.graph import Range, Value, types
from moconv.graph.dims import bounds, replaced
from moconv.lowerings.basics import cast, scalar, size, sizes, transpose, vector
from moconv_onnx.output.native import form, long, native, natives, wide


@form(ops.Transpose)
def transpose_(x: Value, order: Value) -> Value:
    return native("Transpose", x, perm=order.ints("the order of axes")) if x.rank else x


@form(ops.Concat)
def concat_(*parts: Value, axis: int) -> Value:
    return native("Concat", *parts, axis=axis)


@form(ops.VariadicSplit)
def variadic_split(x: Value, axis: Value, lengths: Value) -> Sequence[Value]:
    (at,), lengths = axis.ints("the axis"), long(lengths)
    (count,) = lengths.dims
    if not isinstance(count, int):
        raise ConversionError(
            "the number of parts is not known", advice="Give the inputs fixed shapes."
        )
    if lengths.tensor is None or -1 in lengths.ints("the lengths"):
        lengths = ops.Select(lengths < 0, size(x, at) - ops.ReduceSum(lengths, [0]) - 1, lengths)
    parts = natives("Split", [x.type] * count, x, lengths, axis=at)
    for y in parts:
        y.shape = replaced(x.dims, at % x.rank, Range())
    return parts


@form(ops.Split)
def split(x: Value, axis: Value, *, num_splits: int) -> Sequence[Value]:
    """With lengths, as ONNX would otherwise let the last part be shorter."""
    length = size(x, axis.ints("the axis")[0]) / num_splits
    return variadic_split(x, axis, ops.Broadcast(length, [num_splits]))


@form(ops.Slice)
def slice_(x: Value, start: Value, stop: Value, step: Value, axes: Value) -> Value:
    if axes.shape == (0,):
        return x
    return native("Slice", x, *map(vector, (start, stop, axes, step)))


@form(ops.Pad)
def pad(x: Value, begin: Value, end: Value, fill: Value | None = None, *, pad_mode: str) -> Value:
    pads = vector(begin, end)
    if not x.rank or pads.elements() == [0] * 2 * x.rank:
        return x
    x = wide(x) if x.type.bits == 16 else x
    if pad_mode == "constant":
        return native("Pad", x, pads, *([] if fill is None else [cast(scalar(fill), x.type)]))
    if pad_mode != "symmetric" and all(bounds(amount)[0] >= 0 for amount in pads.elements()):
        return native("Pad", x, pads, mode=pad_mode)
    for axis, amounts in enumerate(zip(begin.elements(), end.elements(), strict=True)):
        if amounts != (0, 0):
            before, after = (ops.Gather(pads, at, 0) for at in (axis, axis + x.rank))
            x = ops.Gather(x, _cells(size(x, axis), before, after, pad_mode), axis)
    return x


def _cells(count: Value, before: Value, after: Value, mode: str) -> Value:
    """Where each cell of a padded axis comes from."""
    places = ops.Range(-before, count + after, 1, output_type=types.i64)
    if mode == "edge":
        return ops.Minimum(ops.Maximum(places, 0), count - 1)
    repeats_edge = int(mode == "symmetric")
    period = ops.Maximum(2 * (count - 1 + repeats_edge), 1)
    phase = ops.FloorMod(places, period)
    return ops.Minimum(phase, period - repeats_edge - phase)


@form(ops.Broadcast)
def broadcast(x: Value, target: Value, *, mode: str) -> Value:
    return native("Expand", wide(x) if x.type is types.bf16 else x, long(target))


@form(ops.Tile)
def tile(x: Value, repeats: Value) -> Value:
    return native("Tile", wide(x) if x.type.bits == 16 else x, long(repeats)) if x.rank else x


@form(ops.DepthToSpace)
def depth_to_space(x: Value, *, block_size: int, mode: str) -> Value:
    is_first = mode == "blocks_first"
    if x.rank == 4 and x.type is types.f32:
        return native("DepthToSpace", x, blocksize=block_size, mode="DCR" if is_first else "CRD")
    count, spatial = x.rank - 2, sizes(x, range(2, x.rank))
    depth, blocks = size(x, 1) / block_size**count, [block_size] * count
    split = vector(*blocks, depth) if is_first else vector(depth, *blocks)
    y = ops.Reshape(x, vector(size(x, 0), split, spatial))
    first_block = 1 if is_first else 2
    pairs = [at for axis in range(count) for at in (2 + count + axis, first_block + axis)]
    y = transpose(y, [0, 1 + count if is_first else 1, *pairs])
    return ops.Reshape(y, vector(size(x, 0), depth, spatial * block_size))


@form(ops.SpaceToDepth)
def space_to_depth(x: Value, *, block_size: int, mode: str) -> Value:
    is_first = mode == "blocks_first"
    if x.rank == 4 and x.type is types.f32 and is_first:
        return native("SpaceToDepth", x, blocksize=block_size)
    counts = [size(x, axis) / block_size for axis in range(2, x.rank)]
    pairs = [vector(count, block_size) for count in counts]
    y = ops.Reshape(x, vector(sizes(x, [0, 1]), *pairs))
    blocks = range(3, y.rank, 2)
    y = transpose(y, [0, *([*blocks, 1] if is_first else [1, *blocks]), *range(2, y.rank, 2)])
    return ops.Reshape(y, vector(size(x, 0), size(x, 1) * block_size ** len(counts), *counts))
