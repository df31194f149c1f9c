"""Simulated quantization, and quantized weights."""

from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import ElementType, Value, constant, types
from moconv.lowerings.basics import along, cast, scalar
from moconv.plugin import Extractors

extractor = Extractors()

_TIE_BREAK = 2**-15
"""Of a level. TensorFlow rounds a tie up, and FakeQuantize to even, so x is moved by this."""


@extractor("FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
def fake_quant(
    x: Value, low: Value, high: Value, *, num_bits: int = 8, narrow_range: bool = False
) -> Value:
    """The range is moved so that zero is one of the levels."""
    if not 2 <= num_bits <= 16:
        raise ConversionError(f"num_bits is {num_bits}")
    first, last = int(narrow_range), 2**num_bits - 1
    step = (high - low) / (last - first)
    zero = ops.Floor(ops.Clamp(first - low / step, min=float(first), max=float(last)) + 0.5)
    low, high = (ops.Select(step > 0, (level - zero) * step, 0) for level in (first, last))
    if num_bits > 8:  # float32 cannot hold so small a part of these levels as breaks a tie
        levels = ops.Floor((ops.Minimum(ops.Maximum(x, low), high) - low) * (1 / step) + 0.5)
        return ops.Select(step > 0, levels * step + low, 0)
    shift = step * _TIE_BREAK
    return ops.FakeQuantize(x, low - shift, high - shift, low, high, levels=last - first + 1)


@extractor("FakeQuantWithMinMaxArgs")
def fake_quant_by_attributes(
    x: Value, *, min: float = -6, max: float = 6, num_bits: int = 8, narrow_range: bool = False
) -> Value:
    low, high = constant(min, x.type), constant(max, x.type)
    return fake_quant(x, low, high, num_bits=num_bits, narrow_range=narrow_range)


@extractor("Dequantize")
def dequantize(
    x: Value,
    low: Value,
    high: Value,
    *,
    axis: int = -1,
    dtype: ElementType = types.f32,
    mode: Literal["MIN_COMBINED", "MIN_FIRST", "SCALED"] = "MIN_COMBINED",
    narrow_range: bool = False,
) -> Value:
    """An axis of -1 means one range for all. MIN_FIRST moves the range so that zero is a level."""
    low, high = (scalar(end) if axis == -1 else along(end, axis, x.rank) for end in (low, high))
    (first, last), levels = map(float, x.type.limits), cast(x, types.f32)
    if mode == "SCALED":
        step = ops.Maximum(low / (first + narrow_range), high / last) if first else high / last
        return cast(levels * step, dtype)
    step = (high - low) / (last - first)
    if mode == "MIN_FIRST":
        nearest = ops.Sign(low) * ops.Floor(ops.Abs(low / step) + 0.5) * step
        low = ops.Select(ops.Equal(step, 0), low, nearest)
    return cast((levels - first) * step + low, dtype)
