"""Matrix products, and scales and offsets for each column."""

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Tensor, Value, constant
from moconv.lowerings.basics import flatten, move_axis, pad_axis, slice_axis
from moconv.plugin import Extractors
from moconv_kaldi.components.widths import blocks
from moconv_kaldi.extractors.conventions import in_blocks, row, times, width
from moconv_kaldi.extractors.descriptors import repeat_row
from moconv_kaldi.limits import at_most

extractor = Extractors()

_SMALLEST_SCALE = 1e-4
_LARGEST_DCT = 4096


@extractor(
    "Affine", "AffineComponent", "AffineComponentPreconditioned", "AffineTransform",
    "AffineComponentPreconditionedOnline", "FixedAffineComponent", "LinearTransform",
    "NaturalGradientAffineComponent", "TdnnComponent",
)  # fmt: skip
def affine(
    x: Value,
    *,
    linear_params: Tensor,
    bias_params: Tensor | None = None,
    first_column: int | None = None,
) -> Value:
    """With `first_column`, x is only a part of what the matrix takes."""
    weights = constant(linear_params)
    if first_column is not None:
        weights = slice_axis(weights, 1, first_column, first_column + width(x))
    y = ops.MatMul(x, weights, transpose_b=True)
    return y + row(bias_params, y) if bias_params and bias_params.nbytes else y


@extractor("LinearComponent")
def linear(x: Value, *, params: Tensor) -> Value:
    return times(x, params)


@extractor("FixedLinearComponent")
def fixed_linear(x: Value, *, cu_matrix: Tensor) -> Value:
    return times(x, cu_matrix)


@extractor("RepeatedAffineComponent", "NaturalGradientRepeatedAffineComponent")
def repeated_affine(
    x: Value, *, num_repeats: int, linear_params: Tensor, bias_params: Tensor
) -> Value:
    y = flatten(times(in_blocks(x, width(x) // num_repeats), linear_params))
    return y + row(np.tile(bias_params.read(), num_repeats), y)


@extractor("BlockAffineComponent", "BlockAffineComponentPreconditioned")
def block_affine(x: Value, *, num_blocks: int, linear_params: Tensor, bias_params: Tensor) -> Value:
    rows, columns = linear_params.shape
    shape = [num_blocks, blocks(rows, num_blocks, "its matrix's rows"), columns]
    weights = ops.Reshape(constant(linear_params), shape)
    y = ops.MatMul(move_axis(in_blocks(x, columns), 1, 0), weights, transpose_b=True)
    y = flatten(move_axis(y, 0, 1))
    return y + row(bias_params, y)


@extractor("Rbm")
def rbm(
    x: Value,
    *,
    visible: str,
    hidden: str,
    linear_params: Tensor,
    visible_bias: Tensor,
    bias_params: Tensor,
) -> Value:
    """The visible side matters only for reconstruction."""
    if hidden not in ("bern", "gauss"):
        raise ConversionError(f"its hidden units are {hidden!r}, not 'bern' or 'gauss'")
    y = affine(x, linear_params=linear_params, bias_params=bias_params)
    return ops.Sigmoid(y) if hidden == "bern" else y


@extractor("KlHmm")
def kl_hmm(posteriors: Value, *, statistics: Tensor) -> Value:
    """Minus the divergence of each state's distribution from the posteriors."""
    counts = statistics.read()
    states = np.maximum(counts / np.maximum(counts.sum(1, keepdims=True), 1e-20), 1e-20)
    logs = ops.Log(ops.Maximum(posteriors, 1e-20))
    return times(posteriors, np.log(states)) - ops.ReduceSum(posteriors * logs, [1], keep_dims=True)


@extractor("DctComponent")
def dct(x: Value, *, dct_dim: int, reorder: bool, dct_keep_dim: int = 0) -> Value:
    """The orthonormal DCT-II of each block. With `reorder`, the blocks are interleaved."""
    at_most(dct_dim, _LARGEST_DCT, "the size of a DCT")
    count, kept = width(x) // dct_dim, dct_keep_dim or dct_dim
    if kept > dct_dim:
        raise ConversionError(f"it keeps {kept} of only {dct_dim} coefficients")
    order, place = np.ogrid[:kept, :dct_dim]
    basis = np.sqrt((1 + (order > 0)) / dct_dim) * np.cos(np.pi * order * (place + 0.5) / dct_dim)
    if reorder:  # Kaldi sorts only as many columns as it will keep, and takes the rest for zeros
        x = flatten(move_axis(in_blocks(slice_axis(x, 1, 0, count * kept), count), 1, 2))
        x = pad_axis(x, 1, 0, count * (dct_dim - kept))
    y = times(in_blocks(x, dct_dim), basis.astype(np.float32))
    return flatten(move_axis(y, 1, 2) if reorder else y)


@extractor("FixedScaleComponent", "Rescale")
def fixed_scale(x: Value, *, scales: Tensor) -> Value:
    return x * row(scales, x)


@extractor("PerElementScaleComponent", "NaturalGradientPerElementScaleComponent")
def per_element_scale(x: Value, *, params: Tensor) -> Value:
    return x * row(params, x)


@extractor("FixedBiasComponent", "AddShift")
def fixed_bias(x: Value, *, bias: Tensor) -> Value:
    return x + row(bias, x)


@extractor("PerElementOffsetComponent")
def per_element_offset(x: Value, *, offsets: Tensor) -> Value:
    return x + row(offsets, x, repeats=True)


@extractor("ScaleAndOffsetComponent")
def scale_and_offset(x: Value, *, scales: Tensor, offsets: Tensor) -> Value:
    """Kaldi keeps the scales away from zero."""
    factors = scales.read()
    factors = np.where(factors < 0, -1, 1) * np.maximum(np.abs(factors), _SMALLEST_SCALE)
    return x * row(factors, x, repeats=True) + row(offsets, x, repeats=True)


@extractor("ConstantComponent", "ConstantFunctionComponent")
def constant_row(unused: Value | None = None, *, output: Tensor) -> Value:
    y = ops.Unsqueeze(constant(output), [0])
    return y if unused is None else repeat_row(y, unused)
