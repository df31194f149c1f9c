"""The values of variables: an index, and data files that hold the tensors raw."""

import re
from collections.abc import Sequence
from math import prod
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from moconv import ConversionError
from moconv.companions import confined
from moconv.errors import within
from moconv.graph import FileRange, SourceFile, Tensor
from moconv_tf.files import checksums
from moconv_tf.files.schema import SCHEMA
from moconv_tf.files.table import read_table
from moconv_tf.files.tensors import sizes, supported_type

_OBJECTS = "_CHECKPOINTABLE_OBJECT_GRAPH"
_WHOLE_AXIS = b"\x7f"


def find_prefix(path: Path) -> Path:
    """Users name the prefix, any of the checkpoint's files, or its folder."""
    if (state := path / "checkpoint").is_file():
        latest = SCHEMA.read_text(SourceFile(state), "CheckpointState").model_checkpoint_path
        return path / PureWindowsPath(latest).name  # the folder has often been moved since
    if path.is_dir() and len(indexes := list(path.glob("*.index"))) == 1:
        path = indexes[0]
    return Path(re.sub(r"\.(index|meta|data-\d{5}-of-\d{5})$", "", str(path), flags=re.IGNORECASE))


class Checkpoint:
    def __init__(self, prefix: Path, beside: Path | None) -> None:
        """`beside` is the model's file that it was found by, unless the user has named it."""
        self._prefix = prefix
        self._beside = beside
        self._shards: dict[int, SourceFile] = {}
        self._index = self._file(".index")
        with within(repr(str(self._index.path))):
            self._entries = read_table(self._index.read())
            self._header = SCHEMA.parse(self._entries.get(b"", b""), "BundleHeader")
            if self._header.endianness:
                raise ConversionError("it was written on a big-endian machine")

    def __contains__(self, key: str) -> bool:
        return key.encode() in self._entries

    @property
    def files(self) -> list[SourceFile]:
        return [self._index, *self._shards.values()]

    def _file(self, suffix: str) -> SourceFile:
        if not (path := Path(f"{self._prefix}{suffix}")).is_file():
            raise ConversionError(
                f"the checkpoint's file {str(path)!r} is missing",
                advice="Put it there, or name the checkpoint with --input-checkpoint.",
            )
        return SourceFile(confined(path, self._beside) if self._beside else path)

    def _entry(self, key: bytes) -> Any:
        if key not in self._entries:
            raise ConversionError(
                f"the checkpoint {str(self._index.path)!r} has no {key.decode(errors='replace')!r}",
                advice="Take the checkpoint that was saved with this graph.",
            )
        return SCHEMA.parse(self._entries[key], "BundleEntry")

    def _range(self, entry: Any) -> FileRange:
        if entry.shard_id not in self._shards:
            suffix = f".data-{entry.shard_id:05}-of-{self._header.num_shards:05}"
            self._shards[entry.shard_id] = self._file(suffix)
        file = self._shards[entry.shard_id]
        if min(entry.offset, entry.size) < 0 or entry.offset + entry.size > file.size:
            raise ConversionError(
                f"{str(file.path)!r} is cut off", advice="Copy or download it again."
            )
        return FileRange(file, entry.offset, entry.size)

    def _numbers(self, entry: Any, key: str) -> FileRange:
        expected = checksums.unmasked(entry.crc32c)
        return self._range(entry).with_checksum(checksums.crc32c, expected, key)

    def _text(self, key: str) -> bytes:
        """Stored are its length as a varint, that length's checksum, and then the text."""
        entry = self._entry(key.encode())
        stored = self._range(entry)
        rest = re.sub(rb"(?s)\A[\x80-\xff]*.", b"", stored.read())
        text = rest[4:]
        with within(repr(str(stored.file.path))):
            checksums.check(len(text).to_bytes(4, "little") + rest, entry.crc32c, repr(key))
        return text

    def keys_of_objects(self) -> Sequence[str]:
        """For each object of a TF2 model, the key of its value if it is a variable."""
        return [
            next((a.checkpoint_key for a in node.attributes if a.name == "VARIABLE_VALUE"), "")
            for node in SCHEMA.parse(self._text(_OBJECTS), "Trackables").nodes
        ]

    def tensor(self, key: str, part: str = "") -> Tensor:
        """`part` is a Saver's: the whole shape, and then `start,length` or `-` for each axis."""
        entry = self._entry(key.encode())
        type, dims = supported_type(entry.dtype), sizes(entry.shape)
        if not entry.slices and not part:
            return Tensor(type, dims, self._numbers(entry, key))
        wanted = _spans(re.findall(r"(?:(\d+),(\d+)|-)(?=:|$)", part.rpartition(" ")[2]), dims)
        pieces = {_spans_of(piece, dims): piece for piece in entry.slices}
        ranges = {
            spans: self._numbers(self._entry(_key_of_piece(key, piece)), key)
            for spans, piece in pieces.items()
            if spans == wanted or wanted not in pieces
        } or {_spans([], dims): self._numbers(entry, key)}
        if wanted in ranges:
            return Tensor(type, _lengths(wanted), ranges[wanted])
        if sum(prod(_lengths(spans)) for spans in ranges) != prod(dims):
            raise ConversionError(f"the checkpoint lacks pieces of {key!r}")
        arrays = {s: Tensor(type, _lengths(s), data).read() for s, data in ranges.items()}
        whole = np.zeros(dims, type.numpy)
        for spans, array in arrays.items():
            whole[_slices(spans)] = array
        return Tensor.of(whole[_slices(wanted)])


def _spans(extents: Sequence[tuple[Any, Any]], dims: Sequence[int]) -> tuple[range, ...]:
    """An extent without a length is the whole axis, and no extents are the whole tensor."""
    extents = extents or [("", "")] * len(dims)
    spans = tuple(
        range(size) if length == "" else range(int(start), int(start) + int(length))
        for (start, length), size in zip(extents, dims, strict=False)
    )
    fits = all(0 <= s.start <= s.stop <= size for s, size in zip(spans, dims, strict=False))
    if len(extents) != len(dims) or not fits:
        raise ConversionError(f"a piece of it lies outside its shape {list(dims)}")
    return spans


def _spans_of(piece: Any, dims: Sequence[int]) -> tuple[range, ...]:
    return _spans([(e.start, e.length[-1] if e.length else "") for e in piece.extent], dims)


def _lengths(spans: Sequence[range]) -> tuple[int, ...]:
    return tuple(map(len, spans))


def _slices(spans: Sequence[range]) -> tuple[slice, ...]:
    return tuple(slice(span.start, span.stop) for span in spans)


def _key_of_piece(key: str, piece: Any) -> bytes:
    numbers = (
        _sortable(e.start) + (_sortable(e.length[-1]) if e.length else _WHOLE_AXIS)
        for e in piece.extent
    )
    return b"\0%b\0\1\1%c%b" % (key.encode(), len(piece.extent), b"".join(numbers))


def _sortable(number: int) -> bytes:
    """As many leading ones as there are bytes, and then the number."""
    size = number.bit_length() // 7 + 1
    return (number | ((1 << size) - 1) << 7 * size).to_bytes(size, "big")
