"""The nodes that stand for compressed weights."""

from moconv import ops
from moconv.compression.quantized import Quantized
from moconv.compression.selection import Use
from moconv.graph import Tensor, Value, constant, types
from moconv_onnx.output.native import native


def decompress(weights: Quantized, use: Use) -> Value:
    """A DequantizeLinear. With groups it takes the weights in their own shape, in blocks."""
    if not weights.weight.is_grouped:
        return ops.Dequantize(*map(constant, (weights.levels, weights.scale, weights.zero)))
    shape, (axis, group, _) = weights.weight.source.shape, weights.weight.scheme
    blocks = (*shape[:axis], shape[axis] // group, *shape[axis + 1 :])
    levels = constant(Tensor(weights.levels.type, shape, weights.levels.data))
    scale, zero = (constant(Tensor(x.type, blocks, x.data)) for x in (weights.scale, weights.zero))
    scale = native("Cast", scale, type=types.f32, shape=blocks, to=types.f32)
    return native(
        "DequantizeLinear", levels, scale, zero, type=types.f32, shape=shape, axis=axis,
        block_size=group,
    )  # fmt: skip
