"""Lookups by index. An index may be a float, which is truncated."""

from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import along, arange, cast, flip, move_axis, size, sizes, vector
from moconv.lowerings.indexing import one_hot_mask, reverse_sequences
from moconv.ops.checks import check_dims
from moconv.plugin import Extractors
from moconv_mxnet.extractors.conventions import at_least_vector
from moconv_mxnet.files.element_types import element_type

extractor = Extractors()


_Mode: TypeAlias = Literal["clip", "wrap", "raise"]


def _within(indices: Value, count: Value, mode: _Mode) -> Value:
    indices = cast(indices, types.i64)
    if mode == "clip":
        return ops.Minimum(ops.Maximum(indices, 0), count - 1)
    return ops.FloorMod(indices, count)


@extractor("Embedding", "_contrib_SparseEmbedding")
def embedding(
    indices: Value, weight: Value, *, input_dim: int, output_dim: int, dtype: str | None = None
) -> Value:
    check_dims(weight, (input_dim, output_dim), "weight")
    return take(weight, indices)


@extractor("take")
def take(x: Value, indices: Value, *, axis: int = 0, mode: _Mode = "clip") -> Value:
    return ops.Gather(x, _within(indices, size(x, axis), mode), axis)


@extractor("pick", "batch_take")
def pick(
    x: Value,
    indices: Value,
    *,
    axis: int = -1,
    keepdims: bool = False,
    mode: Literal["clip", "wrap"] = "clip",
) -> Value:
    rows = move_axis(x, normal_axis(axis, x.rank), -1)
    places = ops.Reshape(
        _within(indices, size(x, axis), mode), vector(sizes(rows, range(x.rank - 1)), 1)
    )
    y = ops.Gather(rows, places, x.rank - 1, batch_dims=x.rank - 1)
    return move_axis(y, -1, axis) if keepdims else at_least_vector(ops.Squeeze(y, [-1]))


@extractor("gather_nd")
def gather_nd(x: Value, indices: Value) -> Value:
    """The coordinates lie along the first axis."""
    return at_least_vector(ops.GatherND(x, move_axis(cast(indices, types.i64), 0, -1)))


@extractor("one_hot")
def one_hot(
    indices: Value, *, depth: int, on_value: float = 1, off_value: float = 0, dtype: str = "float32"
) -> Value:
    on, off = (constant(value, element_type(dtype)) for value in (on_value, off_value))
    return ops.Select(one_hot_mask(indices, constant(depth), -1), on, off)


def _lengths(lengths: Value | None) -> Value:
    if lengths is None:
        raise ConversionError("its input 'sequence_length' is missing")
    return cast(lengths, types.i64)


@extractor("SequenceMask")
def sequence_mask(
    x: Value,
    lengths: Value | None = None,
    *,
    use_sequence_length: bool = False,
    value: float = 0,
    axis: Literal[0, 1] = 0,
) -> Value:
    if not use_sequence_length:
        return x
    steps = along(arange(size(x, axis)), axis, x.rank)
    return ops.Select(steps < along(_lengths(lengths), 1 - axis, x.rank), x, value)


@extractor("SequenceLast")
def sequence_last(
    x: Value,
    lengths: Value | None = None,
    *,
    use_sequence_length: bool = False,
    axis: Literal[0, 1] = 0,
) -> Value:
    if not use_sequence_length:
        return ops.Gather(x, size(x, axis) - 1, axis)
    return ops.Gather(move_axis(x, axis, 1), _lengths(lengths) - 1, 1, batch_dims=1)


@extractor("SequenceReverse")
def sequence_reverse(
    x: Value,
    lengths: Value | None = None,
    *,
    use_sequence_length: bool = False,
    axis: Literal[0] = 0,
) -> Value:
    return reverse_sequences(x, _lengths(lengths), 0, 1) if use_sequence_length else flip(x, 0)
