"""Affine quantization. The IR has no such layers, so each output format spells them its own way."""

from moconv.graph import Shape, Value, op
from moconv.graph.dims import broadcast


@op(type=2, alike=slice(2), elementwise=True)
def Quantize(x: Value, scale: Value, zero: Value) -> Shape:
    """round(x / scale) + zero, with ties to even, limited to the range of the type of `zero`."""
    return broadcast(broadcast(x.dims, scale.dims), zero.dims)


@op(type=1, elementwise=True)
def Dequantize(x: Value, scale: Value, zero: Value) -> Shape:
    """(x - zero) * scale"""
    return broadcast(broadcast(x.dims, scale.dims), zero.dims)
