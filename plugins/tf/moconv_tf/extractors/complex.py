"""Fourier transforms, and operators on complex tensors, which are pairs of reals."""

from collections.abc import Callable
from typing import Any, Literal

from moconv import ops
from moconv.graph import ElementType, Op, Value, types
from moconv.lowerings import complex as pairs
from moconv.lowerings.basics import cast, sizes, stack
from moconv.lowerings.slicing import strided_slice
from moconv.plugin import Extractors
from moconv_tf.extractors import movement, shaping

extractor = Extractors()

_UNARY: dict[str, Callable[[Value], Value]] = {
    "ComplexAbs": pairs.magnitude, "Angle": pairs.angle, "Conj": pairs.conjugate,
    "complex Exp": pairs.exp, "complex Identity": lambda z: z, "Imag": pairs.imag,
    "complex Log": pairs.log, "complex Neg": ops.Negative, "Real": pairs.real,
    "complex Square": lambda z: pairs.product(z, z),
}  # fmt: skip
_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "Complex": pairs.from_parts, "complex Add": ops.Add, "complex AddV2": ops.Add,
    "complex Sub": ops.Subtract, "complex Mul": pairs.product, "complex RealDiv": pairs.quotient,
}  # fmt: skip
_MOVEMENTS: dict[str, Callable[..., Value]] = {
    "ExpandDims": shaping.expand_dims, "Reshape": shaping.reshape, "Squeeze": shaping.squeeze,
    "StridedSlice": strided_slice, "Transpose": ops.Transpose,
}  # fmt: skip
_TRANSFORMS = {
    f"{name}{suffix}": (op, count)
    for name, op in {"FFT": ops.DFT, "IFFT": ops.IDFT, "RFFT": ops.RDFT, "IRFFT": ops.IRDFT}.items()
    for count, suffix in enumerate(("", "2D", "3D"), 1)
}


@extractor.each(_UNARY)
def unary(formula: Callable[[Value], Value], z: Value, *, Tout: ElementType = types.f32) -> Value:
    return formula(z)


@extractor.each(_BINARY)
def binary(
    formula: Callable[[Value, Value], Value], a: Value, b: Value, *, Tout: ElementType = types.f32
) -> Value:
    return formula(a, b)


@extractor.each(_MOVEMENTS, prefix="complex ")
def partwise(move: Callable[..., Value], z: Value, *others: Value, **attributes: Any) -> Value:
    return stack((move(part(z), *others, **attributes) for part in (pairs.real, pairs.imag)), -1)


@extractor("complex Pad")
def pad(z: Value, pads: Value) -> Value:
    return partwise(movement.pad, z, pads)


@extractor("complex Shape")
def shape(z: Value, *, out_type: ElementType = types.i32) -> Value:
    return cast(sizes(z, range(z.rank - 1)), out_type)


@extractor("Cast to complex")
def to_complex(x: Value, *, DstT: ElementType, Truncate: Literal[False] = False) -> Value:
    return pairs.from_real(cast(x, DstT))


@extractor("Cast from complex")
def from_complex(z: Value, *, DstT: ElementType, Truncate: Literal[False] = False) -> Value:
    return cast(pairs.magnitude(z) if DstT is types.boolean else pairs.real(z), DstT)


@extractor.each(_TRANSFORMS)
def transform(kind: tuple[Op, int], x: Value, lengths: Value | None = None) -> Value:
    """Along the last axes."""
    op, count = kind
    rank = x.rank if op is ops.RDFT else x.rank - 1
    axes = range(rank - count, rank)
    return op(x, axes, sizes(x, axes) if lengths is None else cast(lengths, types.i64))
