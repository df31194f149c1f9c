"""Resizing: by OpenVINO's Interpolate where that is exact, and else axis by axis."""

from collections.abc import Sequence
from functools import reduce

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, types
from moconv.lowerings.basics import cast, require, shape_of, sizes, vector
from moconv.lowerings.sampling import Sampling, Stretch, resample

_NATIVE_MODES = {"nearest": "nearest", "linear": "linear_onnx", "cubic": "cubic"}
_NATIVE_COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")


def resize(
    x: Value,
    axes: Sequence[int],
    sampling: Sampling,
    counts: Value | None = None,
    scales: Value | None = None,
    crop: Value | None = None,
) -> Value:
    """Resize to `counts` cells or by `scales`; each has an entry for each of the axes.

    With both, the scales place the samples and the counts say how many there are. `crop` holds
    all starts and then all ends, as fractions of the length.
    """
    if sampling.mode != "nearest" and not x.type.is_float:
        raise ConversionError(
            f"{sampling.mode} resizing of {x.type} is not supported, as runtimes round it in "
            "different ways. Cast to a float type before the resize."
        )
    lengths = sizes(x, axes)
    is_whole = scales is not None and _are_whole(scales)
    is_plain = counts is None or scales is None  # Interpolate takes one of the two
    if counts is None:
        assert scales is not None
        counts = scaled_lengths(lengths, scales)
    still = _kept_in_front(axes, lengths, counts) if crop is None and scales is None else []
    if still:
        counts = require(counts, ops.Gather(ops.Equal(lengths, counts), still, 0))
    moving = [at for at in range(len(axes)) if at not in still]
    native = [at for at in moving if is_plain and _is_native(x, axes[at], sampling, is_whole)]

    if native:
        chosen = None
        if scales is not None and not is_whole and sampling.coordinates != "align_corners":
            chosen = ops.Gather(scales, native, 0)
        x = _interpolate(
            x, [axes[at] for at in native], ops.Gather(counts, native, 0), chosen, sampling
        )

    if scales is None:
        scales = cast(counts, types.f32) / cast(lengths, types.f32)
    outside: list[Value] = []
    for at in [at for at in moving if at not in native]:
        ends = (
            None if crop is None else (ops.Gather(crop, at, 0), ops.Gather(crop, at + len(axes), 0))
        )
        stretch = Stretch(axes[at], ops.Gather(counts, at, 0), ops.Gather(scales, at, 0), ends)
        x, beyond = resample(x, stretch, sampling)
        outside += [] if beyond is None else [beyond]
    return ops.Select(reduce(ops.LogicalOr, outside), sampling.extrapolation, x) if outside else x


def _are_whole(scales: Value) -> bool:
    return scales.tensor is not None and not (scales.array("scales") % 1).any()


def scaled_lengths(lengths: Value, scales: Value) -> Value:
    if _are_whole(scales):
        return lengths * cast(scales, types.i64)
    return cast(ops.Floor(cast(lengths, types.f32) * scales), types.i64)


def _kept_in_front(axes: Sequence[int], lengths: Value, counts: Value) -> list[int]:
    """The batch and channel axes, where they keep their size at the declared shapes."""
    triples = zip(axes, lengths.elements(), counts.elements(), strict=True)
    kept = [at for at, (axis, length, count) in enumerate(triples) if axis < 2 and length == count]
    return kept if len(kept) < len(axes) else []


def _is_native(x: Value, axis: int, sampling: Sampling, has_whole_scales: bool) -> bool:
    if axis < 2 or x.rank > 5 or not x.type.is_float:
        return False
    if sampling.coordinates not in _NATIVE_COORDINATES:
        return False
    if sampling.mode == "nearest":  # its own rounding errors would pick other cells
        has_ties = sampling.rounding.startswith("round") and not has_whole_scales
        return not has_ties and sampling.coordinates != "align_corners"
    if (sampling.antialias and not has_whole_scales) or sampling.exclude_outside:
        return False
    return sampling.mode == "linear" or x.rank == 4


def _interpolate(
    x: Value, axes: list[int], counts: Value, scales: Value | None, sampling: Sampling
) -> Value:
    spatial = list(range(2, x.rank))
    if sampling.mode == "linear" and axes != spatial:
        # On constant data, the runtime takes this mode only for all spatial axes, in order.
        places = [axes.index(axis) if axis in axes else len(axes) + axis for axis in spatial]
        counts = ops.Gather(vector(counts, shape_of(x)), places, 0)
        if scales is not None:
            scales = ops.Gather(ops.Concat(scales, [1] * x.rank, axis=0), places, 0)
        axes = spatial
    y = ops.Interpolate(
        x,
        counts if scales is None else scales,
        axes,
        mode=_NATIVE_MODES[sampling.mode],
        shape_calculation_mode="sizes" if scales is None else "scales",
        coordinate_transformation_mode=sampling.coordinates,
        nearest_mode=sampling.rounding,
        cube_coeff=sampling.cubic_a,
    )
    if scales is None:
        return y
    # Interpolate adds a little to each scale, which at some sizes gives one cell too many.
    return ops.Slice(y, [0] * len(axes), counts, [1] * len(axes), axes)
