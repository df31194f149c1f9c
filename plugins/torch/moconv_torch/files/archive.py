"""The ZIP file that torch.export.save writes. Its pickles are never opened."""

import json
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import numpy as np

from moconv import ConversionError
from moconv.errors import damaged
from moconv.graph import FileRange, Ints, SourceFile, Tensor, types

ELEMENT_TYPES = {
    1: types.u8, 2: types.i8, 3: types.i16, 4: types.i32, 5: types.i64, 6: types.f16, 7: types.f32,
    8: types.f64, 12: types.boolean, 13: types.bf16,
}  # fmt: skip
LARGEST_GRAPH = 2**30
_LARGEST_EXPANSION = 2**28
_STRIDED = 7
_DAMAGE = (
    AttributeError, BadZipFile, EOFError, LookupError, OverflowError, RuntimeError, SyntaxError,
    TypeError, ValueError, struct.error, zlib.error,
)  # fmt: skip
_HOW_TO_EXPORT = (
    "it is a pickled checkpoint, which would have to be run to be read. Load the model in PyTorch, "
    "and export it:\n"
    '  torch.export.save(torch.export.export(model.eval(), (example_input,)), "model.pt2")'
)


@contextmanager
def opened(file: SourceFile) -> Iterator["Archive"]:
    """What goes wrong while its content is read is taken for damage."""
    if file.head.startswith(b"\x80"):
        raise ConversionError(_HOW_TO_EXPORT)
    try:
        with file.open() as stream, ZipFile(stream) as zipped:
            yield Archive(file, zipped)
    except _DAMAGE as error:
        raise damaged(f"{error!r:.200}") from error


class Archive:
    def __init__(self, file: SourceFile, zipped: ZipFile) -> None:
        self._file = file
        self._zipped = zipped
        self._entries = {x.filename.partition("/")[2]: x for x in zipped.infolist()}
        if "data.pkl" in self._entries:
            raise ConversionError(_HOW_TO_EXPORT)
        programs = [name for name in self._entries if name.startswith("models/")]
        if len(programs) != 1 or self._read("byteorder") != b"little":
            raise ConversionError(
                "it does not hold exactly one exported program, with its weights as plain bytes. "
                "Save it with torch.export.save, in a current PyTorch."
            )
        self._name = programs[0].removeprefix("models/").removesuffix(".json")
        self.program = json.loads(self._read(programs[0]))

    def _read(self, name: str) -> bytes:
        if self._entries[name].file_size > LARGEST_GRAPH:
            raise ConversionError(f"its entry {name!r} takes over 1 GB. Export a smaller graph.")
        return self._zipped.read(self._entries[name].filename)

    def tensors(self) -> dict[str, Tensor | str]:
        """The stored tensors by their names in the module, or what an unreadable one is."""
        found: dict[str, Tensor | str] = {}
        for kind in ("weights", "constants"):
            if (config := f"data/{kind}/{self._name}_{kind}_config.json") not in self._entries:
                raise ConversionError("its weights are pickled. Save it in a current PyTorch.")
            for name, entry in json.loads(self._read(config))["config"].items():
                meta = entry["tensor_meta"]
                if entry["use_pickle"] or meta["layout"] != _STRIDED:
                    found[name] = "a pickled or sparse tensor"
                elif meta["dtype"] not in ELEMENT_TYPES:
                    found[name] = f"a tensor of dtype {meta['dtype']}"
                else:
                    found[name] = _viewed(self._storage(f"data/{kind}/{entry['path_name']}"), meta)
        return found

    def _storage(self, name: str) -> FileRange:
        entry = self._entries[name]
        if entry.compress_type != ZIP_STORED:
            raise ConversionError("it has been packed again. Use the file as PyTorch saved it.")
        lengths = struct.unpack("<2H", FileRange(self._file, entry.header_offset + 26, 4).read())
        start = entry.header_offset + 30 + sum(lengths)
        if start + entry.file_size > self._file.size:
            raise BadZipFile(f"{name} is not whole")
        return FileRange(self._file, start, entry.file_size)


def _viewed(storage: FileRange, meta: Any) -> Tensor:
    type, start = ELEMENT_TYPES[meta["dtype"]], meta["storage_offset"]["as_int"]
    shape, strides = (tuple(x["as_int"] for x in meta[key]) for key in ("sizes", "strides"))
    if 0 in shape:
        return Tensor(type, shape, b"")
    width = type.bits // 8
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if min([start, *shape, *strides]) < 0 or (start + span) * width > storage.size:
        raise BadZipFile("a tensor reaches outside its storage")
    data = storage._replace(offset=storage.offset + start * width, size=span * width)
    order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    stored = tuple(shape[axis] for axis in order)
    if is_contiguous(shape, strides):
        return Tensor(type, shape, data)
    if is_contiguous(stored, tuple(strides[axis] for axis in order)):
        return Tensor(type, stored, data).permuted(tuple(map(order.index, range(len(order)))))
    if prod(shape) * width > max(data.size, _LARGEST_EXPANSION):
        raise ConversionError(f"a stored view expands to {list(shape)}. Expand it in forward().")
    view = np.ndarray(shape, f"V{width}", data.read(), strides=[x * width for x in strides])
    return Tensor(type, shape, view.tobytes())


def is_contiguous(shape: Ints, strides: Ints) -> bool:
    return all(size == 1 or strides[at] == prod(shape[at + 1 :]) for at, size in enumerate(shape))
