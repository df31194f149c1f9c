"""MXNet's element types, by the numbers that files store and the names that attributes use."""

from moconv import ConversionError
from moconv.graph import ElementType, types

_BY_NUMBER = {
    0: types.f32, 1: types.f64, 2: types.f16, 3: types.u8, 4: types.i32, 5: types.i8, 6: types.i64,
    7: types.boolean, 12: types.bf16,
}  # fmt: skip
_BY_NAME = {str(type.numpy or "bfloat16"): type for type in _BY_NUMBER.values()}


def element_type(key: object) -> ElementType:
    found = _BY_NUMBER.get(key) if isinstance(key, int) else _BY_NAME.get(str(key))
    if found is None:
        raise ConversionError(f"the element type {key!r:.40} is not supported")
    return found
