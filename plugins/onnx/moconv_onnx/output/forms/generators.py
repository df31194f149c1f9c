"""Ops that make a tensor from a few numbers."""

from moconv import ops
from moconv.graph import ElementType, Value, types
from moconv.lowerings.basics import cast, full
from moconv_onnx.output.native import form, native, refused, wide


@form(ops.Range)
def range_(*limits: Value, output_type: ElementType) -> Value:
    return native(
        "Range", *(cast(x, types.f32) if x.type is types.f16 else wide(x) for x in limits)
    )


@form(ops.RandomUniform)
def random_uniform(
    shape: Value,
    low: Value,
    high: Value,
    *,
    output_type: ElementType,
    global_seed: int,
    op_seed: int,
) -> Value:
    if not output_type.is_float:
        return refused(output_type, "ONNX draws no random integers.")
    like = full(shape, 0, types.f32)
    seed = float((global_seed ^ op_seed) % 2**24)
    draws = native("RandomUniformLike", like, shape=like.shape, seed=seed)
    return cast(draws, output_type) * (high - low) + low
