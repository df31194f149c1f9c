"""TensorFlow's types, shapes and constant tensors."""

from math import prod
from typing import Any

import numpy as np

from moconv import ConversionError
from moconv.graph import ElementType, Ints, Range, Shape, SourceFile, Tensor, types
from moconv.protobuf import payload
from moconv_tf.files.schema import REFERENCE, TYPE_CODES

_TYPES = {
    1: types.f32, 2: types.f64, 3: types.i32, 4: types.u8, 5: types.i16, 6: types.i8, 9: types.i64,
    10: types.boolean, 14: types.bf16, 17: types.u16, 19: types.f16, 22: types.u32, 23: types.u64,
    11: types.i8, 12: types.u8, 13: types.i32, 15: types.i16, 16: types.u16,  # quantized
}  # fmt: skip
COMPLEX_PARTS = {8: types.f32, 18: types.f64}
"""The type of a complex number's parts, which lie along one more axis."""
_LISTS = {
    types.f32: "float_val", types.f64: "double_val", types.i64: "int64_val",
    types.u32: "uint32_val", types.u64: "uint64_val", types.boolean: "bool_val",
    types.f16: "half_val", types.bf16: "half_val",
}  # fmt: skip
_MOST_REPEATS = 2**26
_MOST_AXES = 32


def element_type(code: int) -> ElementType | None:
    return _TYPES.get(code % REFERENCE)


def supported_type(code: int) -> ElementType:
    if (type := element_type(code)) is None:
        name = next((name for name, known in TYPE_CODES.items() if known == code), code)
        raise ConversionError(f"tensors of type {name} are not supported")
    return type


def shape(proto: Any) -> Shape:
    if proto.unknown_rank:
        return None
    return tuple([dim.size if dim.size >= 0 else Range() for dim in proto.dim])


def sizes(proto: Any) -> Ints:
    listed = tuple([dim.size for dim in proto.dim])
    if len(listed) > _MOST_AXES or min(listed, default=0) < 0:
        raise ConversionError(f"its shape {list(listed)[:_MOST_AXES]} is not that of a tensor")
    return listed


def is_one_number(proto: Any) -> bool:
    """Whether a single listed number fills the tensor."""
    return len(getattr(proto, _LISTS.get(supported_type(proto.dtype), "int_val"))) == 1


def complex_tensor(proto: Any, file: SourceFile, dims: Ints) -> Tensor:
    type = COMPLEX_PARTS[proto.dtype]
    if raw := proto.tensor_content or payload(proto, "tensor_content", file):
        return Tensor(type, (*dims, 2), raw)
    listed = [*proto.scomplex_val, *proto.dcomplex_val] or [0, 0]
    if len(listed) not in (2, 2 * prod(dims)) or prod(dims) > _MOST_REPEATS:
        raise ConversionError(f"it lists {len(listed) // 2} numbers for the shape {list(dims)}")
    return Tensor.of(np.resize(np.array(listed, type.numpy), (*dims, 2)))


def tensor(proto: Any, file: SourceFile, dims: Ints) -> Tensor:
    """A list of numbers that is too short repeats its last one."""
    type, count = supported_type(proto.dtype), prod(dims)
    if raw := proto.tensor_content or payload(proto, "tensor_content", file):
        return Tensor(type, dims, raw)
    stored = "<u2" if type.is_float and type.bits == 16 else type.numpy  # as bit patterns
    if floats := payload(proto, "float_val", file):
        if floats.size == 4 * count:
            return Tensor(type, dims, floats)
        listed = np.frombuffer(floats.read(), "<f4", floats.size // 4)
    else:
        listed = np.array(getattr(proto, _LISTS.get(type, "int_val"))[:] or [0])
    if count - len(listed) > _MOST_REPEATS:
        raise ConversionError(f"it lists {len(listed)} numbers for the shape {list(dims)}")
    if count > len(listed):
        listed = np.pad(listed, (0, count - len(listed)), mode="edge")
    return Tensor(type, dims, listed[:count].astype(stored).tobytes())
