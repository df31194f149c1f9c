"""ONNX's tensors, wherever and however the file stores them."""

from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moconv import ConversionError
from moconv.companions import confined
from moconv.graph import ElementType, FileRange, Ints, SourceFile, Tensor, types
from moconv.protobuf import payload

ELEMENT_TYPES = {
    1: types.f32, 2: types.u8, 3: types.i8, 4: types.u16, 5: types.i16, 6: types.i32, 7: types.i64,
    9: types.boolean, 10: types.f16, 11: types.f64, 12: types.u32, 13: types.u64, 16: types.bf16,
    21: types.u4, 22: types.i4, 25: types.u2,
}  # fmt: skip
TYPE_CODES = {type: code for code, type in ELEMENT_TYPES.items()}
_TYPED_FIELDS = {
    types.f32: "float_data", types.f64: "double_data", types.i64: "int64_data",
    types.u32: "uint64_data", types.u64: "uint64_data",
}  # fmt: skip
EXTERNAL = 1


def element_type(code: int, may_be_packed: bool = False) -> ElementType:
    if code not in ELEMENT_TYPES or (ELEMENT_TYPES[code].bits < 8 and not may_be_packed):
        raise ConversionError(f"ONNX's data type {code} is not supported")
    return ELEMENT_TYPES[code]


class Unreadable(NamedTuple):
    """A tensor that cannot be read, which matters only if the outputs need it."""

    error: ConversionError


class _MissingFileError(ConversionError):
    pass


class Sparse(NamedTuple):
    shape: Ints
    values: Tensor | Unreadable
    indices: Tensor


class TensorReader:
    def __init__(self, model: SourceFile) -> None:
        self._model = model
        self._external: dict[str, SourceFile] = {}
        self.missing: dict[str, None] = {}

    @property
    def files(self) -> list[SourceFile]:
        return [self._model, *self._external.values()]

    def read(self, proto: Any, name: str) -> Tensor | Unreadable:
        if (type := ELEMENT_TYPES.get(proto.data_type)) is None:
            return Unreadable(
                ConversionError(f"ONNX's data type {proto.data_type} is not supported")
            )
        try:
            return Tensor(type, tuple(proto.dims), self._data(proto, type))
        except _MissingFileError as error:
            self.missing[f"A weight cannot be read: {error}"] = None
            return Unreadable(error)
        except ConversionError as error:
            raise ConversionError(f"tensor {name!r}: {error.cause}", error.advice) from error

    def sparse(self, proto: Any) -> Sparse:
        name = proto.values.name
        indices = self.read(proto.indices, name)
        if not isinstance(indices, Tensor) or indices.type is not types.i64:
            raise ConversionError(
                f"tensor {name!r}: its indices are not int64", advice="Export it again."
            )
        return Sparse(tuple(proto.dims), self.read(proto.values, name), indices)

    def _data(self, proto: Any, type: ElementType) -> bytes | FileRange:
        if proto.data_location == EXTERNAL:
            return self._external_range(proto, type)
        raw: bytes | FileRange | None = (
            proto.raw_data
            or payload(proto, "raw_data", self._model)
            or payload(proto, "float_data", self._model)
        )
        if raw:
            return raw
        if type in _TYPED_FIELDS:
            return np.array(getattr(proto, _TYPED_FIELDS[type])).astype(type.numpy).tobytes()
        # Every narrower type is in int32_data, and holds bit patterns.
        return np.array(proto.int32_data).astype(f"<u{max(type.bits // 8, 1)}").tobytes()

    def _external_range(self, proto: Any, type: ElementType) -> FileRange:
        entries = {entry.key: entry.value for entry in proto.external_data}
        file = self._external_file(entries.get("location", ""))
        numbers = entries.get("offset", "0"), entries.get("length", "0")
        if not all(text.isascii() and text.isdigit() and len(text) < 20 for text in numbers):
            raise ConversionError(
                f"its offset and length are {numbers}", advice="Export the model again."
            )
        offset, size = map(int, numbers)
        size = size or -(-prod(proto.dims) * type.bits // 8)
        if offset + size > file.size:
            raise ConversionError(
                f"{str(file.path)!r} has {file.size} bytes, but this tensor ends at byte "
                f"{offset + size}",
                advice="Copy or download that file again.",
            )
        return FileRange(file, offset, size)

    def _external_file(self, location: str) -> SourceFile:
        if location not in self._external:
            written = Path(location.replace("\\", "/"))  # Windows writes the other slash
            if written.anchor or ".." in written.parts or "\0" in location:
                raise ConversionError(
                    f"its data is said to be in {location!r}, which is outside the model's folder",
                    advice="Export the model again, with its data beside it.",
                )
            # A linked model finds its data beside the link, or else beside the file itself.
            folders = self._model.path.parent, self._model.path.resolve().parent
            paths = [Path(folder, *written.parts) for folder in folders]
            if not (found := [path for path in paths if path.is_file()]):
                raise _MissingFileError(
                    f"its data is in {str(paths[0])!r}, which is missing",
                    advice="Put that file beside the model.",
                )
            self._external[location] = SourceFile(confined(found[0], self._model.path))
        return self._external[location]
