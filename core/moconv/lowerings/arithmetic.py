"""Arithmetic that the runtime has only for floats, or not at all."""

from moconv.graph import Value, types
from moconv.lowerings.basics import cast

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def power(base: Value, exponent: Value) -> Value:
    if base.type.is_float:
        return base ** cast(exponent, base.type)
    return cast(cast(base, types.f32) ** cast(exponent, types.f32), base.type)
