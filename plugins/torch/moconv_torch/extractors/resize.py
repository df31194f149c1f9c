"""Interpolation, by sizes or by factors, and sampling on a grid."""

from fractions import Fraction
from math import inf
from typing import Literal

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Floats, Value, constant, types
from moconv.lowerings.basics import arange, cast, size, sizes, vector
from moconv.lowerings.grids import affine_grid, grid_sample
from moconv.lowerings.resize import resize
from moconv.lowerings.sampling import Sampling
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Sizes, typed

extractor = Extractors(by_name=True)

_LONGEST_TABULATED = 2**16


def _scaled(length: Value, factor: float) -> Value:
    """floor(length * factor) in float64, which the runtime lacks.

    For a factor near a simple fraction, the product errs only where it should be a whole number, so
    a table says where it falls short.
    """
    ratio = Fraction(factor).limit_denominator(1000)
    if abs(ratio - Fraction(factor)) > 1e-12:
        return cast(ops.Floor(cast(length, types.f64) * factor), types.i64)
    top, bottom = ratio.as_integer_ratio()
    count, steps = (
        length * top if bottom == 1 else length * top / bottom,
        np.arange(_LONGEST_TABULATED // bottom),
    )
    is_short = steps * bottom * factor < steps * top
    if not is_short.any():
        return count
    falls_short = ops.Gather(is_short, ops.Minimum(length / bottom, steps[-1]), 0)
    return count - cast(falls_short & ops.Equal(length % bottom, 0), types.i64)


def _counts(x: Value, output_size: Sizes, factors: Floats) -> list[Value]:
    if len(output_size or factors) != x.rank - 2 or not all(0 < factor < inf for factor in factors):
        raise ConversionError("it needs a size, or a factor above 0, for each spatial axis")
    if output_size:
        return [typed(count, types.i64) for count in output_size]
    return [_scaled(size(x, axis), factor) for axis, factor in enumerate(factors, 2)]


@extractor(
    *(f"aten.upsample_nearest{rank}d" for rank in (1, 2, 3)),
    *(f"aten._upsample_nearest_exact{rank}d" for rank in (1, 2, 3)),
)
def nearest(
    x: Value, node: SourceNode, output_size: Sizes = (), scale_factors: Floats = ()
) -> Value:
    counts = _counts(x, output_size, scale_factors)
    if scale_factors and not any(factor % 1 for factor in scale_factors):
        sampling = Sampling("nearest", "asymmetric", "floor")
        return resize(x, range(2, x.rank), sampling, scales=constant(scale_factors, types.f32))
    for axis, count in enumerate(counts, 2):  # which cell is nearest hangs on PyTorch's float32
        length = size(x, axis)
        step = (
            1 / scale_factors[axis - 2]
            if scale_factors
            else cast(length, types.f32) / cast(count, types.f32)
        )
        cells = arange(count, types.f32)
        places = (cells + 0.5 if "exact" in node.operator else cells) * step
        x = ops.Gather(x, ops.Minimum(cast(ops.Floor(places), types.i64), length - 1), axis)
    return x


@extractor(
    "aten.upsample_linear1d", "aten.upsample_bilinear2d", "aten.upsample_trilinear3d",
    "aten.upsample_bicubic2d", "aten._upsample_bilinear2d_aa", "aten._upsample_bicubic2d_aa",
)  # fmt: skip
def smooth(
    x: Value,
    align_corners: bool,
    node: SourceNode,
    output_size: Sizes = (),
    scale_factors: Floats = (),
) -> Value:
    """Without `align_corners`, the samples are placed by the factors and not by the sizes."""
    axes, counts = range(2, x.rank), vector(*_counts(x, output_size, scale_factors))
    is_cubic, antialias = "cubic" in node.operator, node.operator.endswith("_aa")
    sampling = Sampling(
        "cubic" if is_cubic else "linear",
        "align_corners" if align_corners and not antialias else "half_pixel",
        cubic_a=-0.5 if antialias else -0.75,
        antialias=antialias,
        exclude_outside=antialias,
    )
    if align_corners and antialias:  # it takes the ratio of the spans, and still samples at centres
        spans, new = (cast(lengths - 1, types.f32) for lengths in (sizes(x, axes), counts))
        return resize(x, axes, sampling, counts, ops.Select(spans * new > 0, new / spans, 1e30))
    if align_corners or not any(factor % 1 for factor in scale_factors):
        return resize(x, axes, sampling, counts)
    scales = constant(scale_factors, types.f32)
    if antialias or not is_cubic:  # an axis that keeps its size is copied
        scales = ops.Select(ops.Equal(counts, sizes(x, axes)), 1, scales)
    return resize(x, axes, sampling, counts, scales)


@extractor("aten.grid_sampler", "aten.grid_sampler_2d", "aten.grid_sampler_3d")
def grid_sampler(
    x: Value,
    grid: Value,
    interpolation_mode: Literal[0, 1, 2],
    padding_mode: Literal[0, 1, 2],
    align_corners: bool,
) -> Value:
    mode = ("bilinear", "nearest", "bicubic")[interpolation_mode]
    return grid_sample(
        x, grid, mode, ("zeros", "border", "reflection")[padding_mode], align_corners
    )


@extractor("aten.affine_grid_generator")
def affine_grid_generator(theta: Value, size: Sizes, align_corners: bool) -> Value:
    """The one cell of an axis lies at its centre, even with `align_corners`."""
    if align_corners:
        is_single = ops.Equal(vector(*size[:1:-1], 0), 1)
        theta = ops.Select(is_single, 0, theta)
    return affine_grid(theta, vector(*size), align_corners)
