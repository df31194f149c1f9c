"""Weights that are quantized in blocks, to 8 bits or fewer."""

from collections.abc import Sequence
from math import prod
from typing import Literal

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Ints, Tensor, Value, constant, types
from moconv.graph.dims import static
from moconv.lowerings.basics import along, cast, pad_axis, size, slice_axis
from moconv.lowerings.quantization import Grid, in_blocks, unpacked
from moconv.ops.checks import check_dims
from moconv.plugin import Extractors
from moconv_onnx.extractors.microsoft.fused import biased

extractor = Extractors()

_UNSIGNED = {2: types.u2, 4: types.u4, 8: types.u8}


def _unpacked(x: Value, bits: int, rows: Sequence[int]) -> Value:
    """The elements that stored bytes hold, with these sizes on all axes but the last."""
    if x.tensor is None or x.type is not types.u8:
        raise ConversionError(f"packed weights must be constant bytes, not {x.describe()}")
    columns = x.tensor.nbytes * 8 // bits // max(prod(rows), 1)
    return constant(Tensor(_UNSIGNED[bits], (*rows, columns), x.tensor.data))


def _zero_points(zeros: Value, bits: int, shape: Ints) -> Value:
    """Each row of them is padded to whole bytes."""
    zeros = _unpacked(zeros, bits, shape[:-1])
    return zeros if zeros.shape == shape else constant(zeros.array("")[..., : shape[-1]])


@extractor("com.microsoft.MatMulNBits")
def matmul_nbits(
    x: Value,
    weights: Value,
    scales: Value,
    zeros: Value | None = None,
    owners: Value | None = None,
    bias: Value | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: Literal[2, 4, 8] = 4,
    accuracy_level: int = 0,  # the least that will do
    weight_prepacked: Literal[0] = 0,
) -> Value:
    """The weights are [N, blocks, block size]. `owners` may name a block for each of the K."""
    if min(K, N, block_size) < 1:
        raise ConversionError("K, N and block_size must be at least 1")
    blocks = -(-K // block_size)
    weights = _unpacked(weights, bits, [N, blocks])
    check_dims(weights, (N, blocks, block_size), "unpacked weights")
    if zeros is None:
        zeros = constant(2 ** (bits - 1), weights.type)
    elif zeros.type is types.u8:
        zeros = _zero_points(zeros, bits, (N, blocks))

    def for_each_weight(y: Value) -> Value:
        if not y.rank:
            return y
        if owners is None:
            return ops.Reshape(y, [N, blocks, 1])
        listed = pad_axis(owners, 0, 0, blocks * block_size - size(owners, 0))
        return ops.Reshape(
            ops.Gather(ops.Reshape(unpacked(y), [N, blocks]), listed, 1), [N, blocks, -1]
        )

    real = ops.Reshape(
        ops.Dequantize(weights, for_each_weight(scales), for_each_weight(zeros)), [N, -1]
    )
    x = pad_axis(x, -1, 0, spare) if (spare := blocks * block_size - K) else x
    return biased(ops.MatMul(x, real, transpose_b=True), bias)


@extractor("com.microsoft.GatherBlockQuantized")
def gather_block_quantized(
    table: Value,
    indices: Value,
    scales: Value,
    zeros: Value | None = None,
    *,
    bits: Literal[2, 4, 8] = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Value:
    """A table of bytes is packed along its last axis."""
    shape = static(scales.dims)
    if shape is None or table.tensor is None or block_size < 1:
        raise ConversionError("it needs a constant table, and a block size of at least 1")
    if table.type is types.u8:
        table = _unpacked(table, bits, table.tensor.shape[:-1])
        middle = constant(2 ** (bits - 1), table.type)
        zeros = middle if zeros is None else _zero_points(zeros, bits, shape)
    real = in_blocks(Grid.dequantize, table, Grid(scales, zeros), quantize_axis, block_size)
    return ops.Gather(real, indices, gather_axis)


_FP4 = np.array([0, 1 / 16, 8, 12, 4, 6, 2, 3]) / 12
_NF4 = np.array([
    -1.0, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0.0,
    0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0,
])  # fmt: skip


@extractor("com.microsoft.MatMulBnb4")
def matmul_bnb4(
    x: Value,
    codes: Value,
    scales: Value,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: Literal[0, 1],
    training_mode: Literal[0] = 0,
    transB: Literal[1] = 1,
) -> Value:
    """Each byte names two of 16 levels, the first in its upper half. Blocks run across rows."""
    levels = _NF4 if quant_type else np.concatenate([_FP4, -_FP4])
    pairs = constant(levels[np.stack(np.divmod(np.arange(256), 16), 1)], x.type)
    flat = ops.Reshape(ops.Gather(pairs, cast(codes, types.i32), 0), [-1])
    flat = pad_axis(flat, 0, 0, size(scales, 0) * block_size - size(flat, 0))
    real = ops.Reshape(ops.Reshape(flat, [-1, block_size]) * along(scales, 0, 2), [-1])
    return ops.MatMul(x, ops.Reshape(slice_axis(real, 0, 0, N * K), [N, K]), transpose_b=True)
