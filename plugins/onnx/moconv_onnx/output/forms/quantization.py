"""Quantization, as QuantizeLinear and DequantizeLinear wherever they can say it."""

from math import prod
from typing import Any

import numpy as np

from moconv import ops
from moconv.graph import ElementType, Ints, Value, constant, types
from moconv.graph.dims import static
from moconv.lowerings import quantization
from moconv.lowerings.basics import cast
from moconv_onnx.output.native import form, native

_LEVELS = (types.i4, types.u4, types.i8, types.u8, types.i16, types.u16)


def _linear(operator: str, x: Value, scale: Value, zero: Value, type: ElementType) -> Value | None:
    """They take one scale, a vector of them along an axis, or one for each block of an axis."""
    dims, zero_dims = static(scale.shape), static(zero.shape)
    if dims is None or zero_dims is None or scale.type not in (types.f32, types.f16):
        return None
    if prod(zero_dims) != prod(dims):
        if zero.tensor is None or prod(zero_dims) > 1:
            return None
        zero = constant(np.full(dims, zero.array("the zero point").item()), zero.type)
    if len(dims) > x.rank:
        return None
    dims = (1,) * (x.rank - len(dims)) + dims
    varying = [axis for axis, dim in enumerate(dims) if dim != 1]
    shared = [axis for axis, dim in enumerate(dims) if dim != x.dims[axis]]
    target: Ints
    attributes: dict[str, Any]
    if not varying:
        target, attributes = (), {}
    elif len(varying) == 1 and varying[0] not in shared:
        target, attributes = (dims[varying[0]],), {"axis": varying[0]}
    elif len(shared) == 1 and shared[0] not in varying and static(x.shape):
        target, attributes = dims, {"axis": shared[0], "block_size": x.dims[shared[0]]}
    else:
        return None
    scale, zero = (y if y.shape == target else ops.Reshape(y, list(target)) for y in (scale, zero))
    return native(operator, x, scale, zero, type=type, shape=x.shape, **attributes)


@form(ops.Quantize)
def quantize(x: Value, scale: Value, zero: Value) -> Value:
    y = _linear("QuantizeLinear", x, scale, zero, zero.type) if zero.type in _LEVELS else None
    if y is not None:
        return y
    low, high = map(float, zero.type.limits)
    levels = ops.Round(cast(x / scale, types.f32)) + cast(zero, types.f32)
    return ops.Clamp(levels, min=low, max=high)


@form(ops.Dequantize)
def dequantize(x: Value, scale: Value, zero: Value) -> Value:
    is_centred = zero.tensor is not None and x.type is types.i32 and not zero.array("").any()
    is_standard = zero.type is x.type and (x.type in _LEVELS or is_centred)
    if is_standard and (y := _linear("DequantizeLinear", x, scale, zero, scale.type)) is not None:
        return y
    return (cast(x, types.f32) - cast(zero, types.f32)) * cast(scale, types.f32)


@form(ops.FakeQuantize)
def fake_quantize(x: Value, *limits: Value, levels: int) -> Value:
    low, high, least, most = limits
    gain, step = (levels - 1) / (high - low), (most - least) / (levels - 1)
    zero = _zero_point(least, step, gain) if levels <= 256 and x.type is types.f32 else None
    if zero is None or (levels < 256 and x.tensor is None):
        return quantization.fake_quantize(x, *limits, levels=levels)
    if x.tensor is None:
        return ops.Dequantize(ops.Quantize(x + (least - low), step, zero), step, zero)
    weights, start, factor = (y.array("weights and limits") for y in (x, low, gain))
    stored = np.round(np.clip((weights - start) * factor, 0, levels - 1))
    return ops.Dequantize(constant(stored, types.u8), step, zero)


def _zero_point(least: Value, step: Value, gain: Value) -> Value | None:
    """The level that stands for 0, if there is one and both ranges are as wide."""
    if not (least.tensor and step.tensor and gain.tensor) or (step.array("") <= 0).any():
        return None
    zero = -least.array("") / step.array("")
    whole = np.clip(np.round(zero), 0, 255)
    is_affine = np.allclose(zero, whole, 0, 1e-3) and np.allclose(
        step.array("") * gain.array(""), 1, 1e-6
    )
    return constant(whole, types.u8) if is_affine else None
