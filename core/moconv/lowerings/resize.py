"""Resizing: by Interpolate where it has the variant, and else axis by axis."""

from collections.abc import Sequence
from functools import reduce

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, types
from moconv.lowerings.basics import cast, require, sizes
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
            "different ways",
            advice="Cast to a float type before the resize.",
        )
    lengths = sizes(x, axes)
    is_whole = scales is not None and are_whole(scales)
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
        amounts = scales if scales is not None and _needs_scales(scales, sampling) else counts
        x = _interpolate(x, ops.Gather(amounts, native, 0), [axes[at] for at in native], sampling)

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


def are_whole(scales: Value) -> bool:
    """Whether the scales are constant whole numbers."""
    return scales.tensor is not None and not (scales.array("scales") % 1).any()


def scaled_lengths(lengths: Value, scales: Value) -> Value:
    """floor(lengths * scales) as integers, with the product rounded to float32."""
    if are_whole(scales):
        return lengths * cast(scales, types.i64)
    if scales.tensor and are_whole(eighths := scales * 8):  # as exact, and runtimes see through it
        return lengths * cast(eighths, types.i64) / 8
    return cast(ops.Floor(cast(lengths, types.f32) * scales), types.i64)


def _kept_in_front(axes: Sequence[int], lengths: Value, counts: Value) -> list[int]:
    """The batch and channel axes, where they keep their size at the declared shapes."""
    triples = zip(axes, lengths.elements(), counts.elements(), strict=True)
    kept = [at for at, (axis, length, count) in enumerate(triples) if axis < 2 and length == count]
    return kept if len(kept) < len(axes) else []


def _is_native(x: Value, axis: int, sampling: Sampling, has_whole_scales: bool) -> bool:
    """Whether Interpolate has this variant, and runtimes have it for such an axis."""
    if axis < 2 or x.rank > 5 or not x.type.is_float:
        return False
    if sampling.coordinates not in _NATIVE_COORDINATES:
        return False
    if sampling.mode == "nearest":
        return True
    if (sampling.antialias and not has_whole_scales) or sampling.exclude_outside:
        return False
    return sampling.mode == "linear" or x.rank == 4


def _needs_scales(scales: Value, sampling: Sampling) -> bool:
    """Whether they tell Interpolate more than the sizes do. Whole ones show that no sample ties."""
    if sampling.coordinates == "align_corners":
        return False
    may_tie = sampling.mode == "nearest" and sampling.rounding.startswith("round")
    return may_tie or not are_whole(scales)


def _interpolate(x: Value, amounts: Value, axes: list[int], sampling: Sampling) -> Value:
    """The amounts are scales if they are floats, and else sizes."""
    return ops.Interpolate(
        x,
        amounts,
        axes,
        mode=_NATIVE_MODES[sampling.mode],
        shape_calculation_mode="scales" if amounts.type.is_float else "sizes",
        coordinate_transformation_mode=sampling.coordinates,
        nearest_mode=sampling.rounding,
        cube_coeff=sampling.cubic_a,
    )
