"""What extractors share: ways to divide a row, and to apply parameters to it."""

from collections.abc import Sequence

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Array, Tensor, Value, constant
from moconv_kaldi.components.widths import blocks


def width(x: Value) -> int:
    count = x.dims[-1]
    assert isinstance(count, int)
    return count


def split(x: Value, *counts: int) -> Sequence[Value]:
    return ops.VariadicSplit(x, -1, list(counts))


def in_blocks(x: Value, size: int) -> Value:
    """[rows, blocks, size]"""
    return ops.Reshape(x, [0, blocks(width(x), size, "its columns"), size], special_zero=True)


def row(parameters: Tensor | Array, x: Value, *, repeats: bool = False) -> Value:
    """A number for each of x's columns, or with `repeats` for each column of a block."""
    values = parameters.read() if isinstance(parameters, Tensor) else parameters
    count = blocks(width(x), values.size, "its columns") if repeats else 1
    if values.size * count != width(x):
        raise ConversionError(f"a vector has {values.size} numbers for {width(x)} columns")
    return constant(np.tile(values.astype(np.float32), (1, count)))


def times(x: Value, weights: Tensor | Array) -> Value:
    """A matrix has a row for each output."""
    return ops.MatMul(x, constant(weights), transpose_b=True)


def chosen(x: Value, columns: Sequence[int] | Array) -> Value:
    indices = np.asarray(columns)
    if not indices.size or indices.min() < 0 or indices.max() >= width(x):
        raise ConversionError(f"it names columns that are not among the {width(x)} of its input")
    return ops.Gather(x, indices.astype(np.int32), 1)
