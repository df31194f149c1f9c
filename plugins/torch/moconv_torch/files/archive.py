"""The ZIP file that torch.export.save writes. Its pickles are never opened."""

import json
import struct
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from math import prod
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from fastcrc import crc32

from moconv import ConversionError
from moconv.errors import damaged
from moconv.graph import FileRange, Ints, SourceFile, Tensor, types

ELEMENT_TYPES = {
    1: types.u8, 2: types.i8, 3: types.i16, 4: types.i32, 5: types.i64, 6: types.f16, 7: types.f32,
    8: types.f64, 12: types.boolean, 13: types.bf16, 28: types.u16,
    10: types.f32, 11: types.f64,  # the parts of complex numbers
}  # fmt: skip
_COMPLEX = (9, 10, 11)
LARGEST_GRAPH = 2**30
_LARGEST_UNPACKING = 2**24
"""The bytes by which the entries may exceed the file. PyTorch itself compresses none."""
_LARGEST_EXPANSION = 2**28
"""The bytes that all views together may add by repeating elements."""
_ELEMENTS_AT_A_TIME = 2**16
_PACKED_AGAIN = "it has been packed again. Use the file as PyTorch saved it."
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
_TORCHSCRIPT = (
    "it is TorchScript, which only PyTorch can read. Convert it in Python:\n"
    '  moconv.convert(torch.jit.load(path).eval(), example_input=example_input).save("ir")'
)
_OLD_LAYOUT = (
    "PyTorch 2.8 or older has saved it, with its weights pickled. Export the model again with "
    "PyTorch 2.9 or newer."
)
LIVE_GUARDS = "moconv_guards.json"
"""The extra file of a live module's export, with the conditions that its own code has tested."""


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
        self._storages: dict[str, FileRange] = {}
        if "data.pkl" in self._entries:
            raise ConversionError(
                _TORCHSCRIPT if "constants.pkl" in self._entries else _HOW_TO_EXPORT
            )
        if "serialized_exported_program.json" in zipped.namelist():
            raise ConversionError(_OLD_LAYOUT)
        if (
            size := sum(x.file_size for x in self._entries.values())
        ) > file.size + _LARGEST_UNPACKING:
            raise ConversionError(f"its {file.size:,} bytes unpack to {size:,}, so {_PACKED_AGAIN}")
        programs = [name for name in self._entries if name.startswith("models/")]
        if len(programs) != 1 or self._read("byteorder") != b"little":
            raise ConversionError(
                "it does not hold exactly one exported program, with its weights as plain bytes",
                advice="Save it with torch.export.save, in a current PyTorch.",
            )
        self._name = programs[0].removeprefix("models/").removesuffix(".json")
        self.program = json.loads(self._read(programs[0]))
        self.is_live = (guards := f"extra/{LIVE_GUARDS}") in self._entries
        self.own_guards: list[str] = json.loads(self._read(guards)) if self.is_live else []

    def _read(self, name: str) -> bytes:
        entry = self._entries[name]
        if entry.file_size > LARGEST_GRAPH:
            raise ConversionError(
                f"its entry {name!r} takes over 1 GB", advice="Export a smaller graph."
            )
        if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # only these can stop at a size
            raise ConversionError(_PACKED_AGAIN)
        with self._zipped.open(entry) as stream:
            return stream.read(entry.file_size)

    def tensors(self) -> dict[str, Tensor | str]:
        """The stored tensors by their names in the module, or what an unreadable one is."""
        found: dict[str, Tensor | str] = {}
        for kind in ("weights", "constants"):
            if (config := f"data/{kind}/{self._name}_{kind}_config.json") not in self._entries:
                raise ConversionError(_OLD_LAYOUT)
            for name, entry in json.loads(self._read(config))["config"].items():
                meta = entry["tensor_meta"]
                if entry["use_pickle"] or meta["layout"] != _STRIDED:
                    found[name] = "a pickled or sparse tensor"
                elif meta["dtype"] not in ELEMENT_TYPES:
                    found[name] = f"a tensor of dtype {meta['dtype']}"
                else:
                    found[name] = _viewed(self._storage(f"data/{kind}/{entry['path_name']}"), meta)
        _check_expansion(found)
        return found

    def _storage(self, name: str) -> FileRange:
        """Tensors that share one get the same range, so that it is checked once."""
        if name in self._storages:
            return self._storages[name]
        entry = self._entries[name]
        if entry.compress_type != ZIP_STORED:
            raise ConversionError(_PACKED_AGAIN)
        lengths = struct.unpack("<2H", FileRange(self._file, entry.header_offset + 26, 4).read())
        start = entry.header_offset + 30 + sum(lengths)
        if start + entry.file_size > self._file.size:
            raise BadZipFile(f"{name} is not whole")
        data = FileRange(self._file, start, entry.file_size)
        return self._storages.setdefault(name, data.with_checksum(crc32.iso_hdlc, entry.CRC, name))


class _Strided(NamedTuple):
    """`LazyData` of a view that skips or repeats elements, each of which has `width` bytes."""

    data: FileRange
    shape: Ints
    strides: Ints
    width: int

    @property
    def size(self) -> int:
        return prod(self.shape) * self.width

    def pieces(self) -> Iterator[bytes]:
        steps = [stride * self.width for stride in self.strides]
        view = np.ndarray(self.shape, f"u{self.width}", self.data.read(), strides=steps)
        for at in range(0, view.size, _ELEMENTS_AT_A_TIME):
            yield view.flat[at : at + _ELEMENTS_AT_A_TIME].tobytes()

    def identity(self, identity_of: Callable[[Any], Hashable]) -> Hashable:
        return identity_of(self.data), self.shape, self.strides, self.width


def _check_expansion(tensors: dict[str, Tensor | str]) -> None:
    added = 0
    for name, tensor in tensors.items():
        if isinstance(tensor, Tensor) and isinstance(view := tensor.data, _Strided):
            added += max(view.size - view.data.size, 0)
            if added > _LARGEST_EXPANSION:
                raise ConversionError(
                    f"with {name!r}, which expands to {list(view.shape)}, its stored views grow "
                    "by over 256 MB",
                    advice="Expand them in forward().",
                )


def _viewed(storage: FileRange, meta: Any) -> Tensor:
    type, start = ELEMENT_TYPES[meta["dtype"]], meta["storage_offset"]["as_int"]
    shape, strides = (tuple(x["as_int"] for x in meta[key]) for key in ("sizes", "strides"))
    if is_complex(meta):
        start, shape, strides = 2 * start, (*shape, 2), (*(2 * x for x in strides), 1)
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
    return Tensor(type, shape, _Strided(data, shape, strides, width))


def is_complex(meta: Any) -> bool:
    """It takes what the file declares of a tensor, which for a number is None."""
    return meta is not None and meta["dtype"] in _COMPLEX


def is_contiguous(shape: Ints, strides: Ints) -> bool:
    return all(size == 1 or strides[at] == prod(shape[at + 1 :]) for at, size in enumerate(shape))
