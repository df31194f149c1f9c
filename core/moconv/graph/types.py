"""Element types, under OpenVINO's names."""

from typing import Any, Literal, TypeAlias

import numpy as np

from moconv.errors import ConversionError

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Ints: TypeAlias = tuple[int, ...]
Floats: TypeAlias = tuple[float, ...]

LARGEST_F32 = 3.4028234663852886e38


class ElementType:
    """One instance exists for each type, so compare with `is`."""

    __slots__ = ("bits", "is_float", "is_integer", "name", "numpy")

    def __init__(
        self, name: str, kind: Literal["float", "integer", "bool"], bits: int, numpy: str | None
    ) -> None:
        self.name = name
        self.is_float = kind == "float"
        self.is_integer = kind == "integer"
        self.bits = bits
        self.numpy: np.dtype[Any] | None = np.dtype(numpy) if numpy else None

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        low = -(2 ** (self.bits - 1)) if self.name.startswith("i") else 0
        return low, low + 2**self.bits - 1

    def __repr__(self) -> str:
        return self.name


boolean = ElementType("boolean", "bool", 8, "?")
bf16 = ElementType("bf16", "float", 16, None)
f16 = ElementType("f16", "float", 16, "<f2")
f32 = ElementType("f32", "float", 32, "<f4")
f64 = ElementType("f64", "float", 64, "<f8")
i8 = ElementType("i8", "integer", 8, "i1")
i16 = ElementType("i16", "integer", 16, "<i2")
i32 = ElementType("i32", "integer", 32, "<i4")
i64 = ElementType("i64", "integer", 64, "<i8")
u8 = ElementType("u8", "integer", 8, "u1")
u16 = ElementType("u16", "integer", 16, "<u2")
u32 = ElementType("u32", "integer", 32, "<u4")
u64 = ElementType("u64", "integer", 64, "<u8")
# For stored weights. The first element lies in a byte's lowest bits.
i4 = ElementType("i4", "integer", 4, None)
u4 = ElementType("u4", "integer", 4, None)
u2 = ElementType("u2", "integer", 2, None)

ELEMENT_TYPES = {
    type.name: type for type in (boolean, bf16, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64)
}
_BY_NUMPY = {type.numpy: type for type in ELEMENT_TYPES.values() if type.numpy is not None}


def type_of(array: Array) -> ElementType:
    try:
        return _BY_NUMPY[array.dtype]
    except KeyError:
        raise ConversionError(f"tensors of type {array.dtype} are not supported") from None
