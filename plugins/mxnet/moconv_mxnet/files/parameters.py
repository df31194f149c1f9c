"""Reads a .params file. Dense arrays stay in the file."""

import os
import struct
from io import BufferedReader
from math import prod

import numpy as np

from moconv import ConversionError
from moconv.graph import ElementType, FileRange, Ints, SourceFile, Tensor
from moconv_mxnet.files.element_types import element_type
from moconv_mxnet.files.kinds import is_parameters

_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_DENSE, _ROW_SPARSE = 0, 1
_HIGHEST_RANK = 32
_LARGEST_SPARSE = 2**31


def read_parameters(file: SourceFile) -> dict[str, Tensor]:
    try:
        with file.open() as handle:
            return _Records(file, handle).named_arrays()
    except ConversionError as error:
        raise ConversionError(
            f"cannot read {file.path.name!r}: {error.cause}",
            error.advice or "Copy or save the parameters again.",
        ) from error


class _Records:
    def __init__(self, file: SourceFile, handle: BufferedReader) -> None:
        self._file = file
        self._handle = handle

    def named_arrays(self) -> dict[str, Tensor]:
        if not is_parameters(self._bytes(16)):
            raise ConversionError("it is not an MXNet parameter file")
        arrays = [self._array() for _ in range(self._number("Q"))]
        names = [self._bytes(self._number("Q")) for _ in range(self._number("Q"))]
        if len(names) != len(arrays):
            raise ConversionError(f"it has {len(arrays)} arrays but {len(names)} names")
        return {
            name.decode(errors="replace").removeprefix("arg:").removeprefix("aux:"): array
            for name, array in zip(names, arrays, strict=True)
            if array is not None
        }

    def _array(self) -> Tensor | None:
        version = self._number("I")
        storage = self._number("i") if version in (_V2, _V3) else _DENSE
        if storage not in (_DENSE, _ROW_SPARSE):
            raise ConversionError("it has a sparse array in a form other than row_sparse")
        stored = self._shape() if storage == _ROW_SPARSE else None
        shape = self._shape() if version in (_V1, _V2, _V3) else self._sizes(version, "I")
        if not shape and version != _V3:
            return None
        self._bytes(8)  # the device
        type = element_type(self._number("i"))
        if stored is None:
            return self._tensor(type, shape)
        index_type, index_shape = element_type(self._number("i")), self._shape()
        return _dense(shape, self._tensor(type, stored), self._tensor(index_type, index_shape))

    def _tensor(self, type: ElementType, shape: Ints) -> Tensor:
        size = self._available(prod(shape) * type.bits // 8)
        data = FileRange(self._file, self._handle.tell(), size)
        self._handle.seek(size, os.SEEK_CUR)
        return Tensor(type, shape, data)

    def _shape(self) -> Ints:
        return self._sizes(self._number("I"), "Q")

    def _sizes(self, rank: int, code: str) -> Ints:
        if rank > _HIGHEST_RANK:
            raise ConversionError(f"it is damaged: an array claims {rank} axes")
        return tuple(self._number(code) for _ in range(rank))

    def _number(self, code: str) -> int:
        return int(struct.unpack(f"<{code}", self._bytes(struct.calcsize(code)))[0])

    def _bytes(self, count: int) -> bytes:
        return self._handle.read(self._available(count))

    def _available(self, count: int) -> int:
        if count > self._file.size - self._handle.tell():
            raise ConversionError("it is cut short")
        return count


def _dense(shape: Ints, rows: Tensor, places: Tensor) -> Tensor:
    if prod(max(size, 1) for size in shape) * rows.type.bits // 8 > _LARGEST_SPARSE:
        raise ConversionError("a sparse array would take more than 2 GB")
    indices = places.read()
    fits = places.type.is_integer and rows.shape == (*places.shape, *shape[1:])
    if not fits or not shape or ((indices < 0) | (indices >= shape[0])).any():
        raise ConversionError("it is damaged: the rows of a sparse array do not fit its shape")
    array = np.zeros(shape, rows.type.numpy)
    array[indices] = rows.read()
    return Tensor.of(array)
