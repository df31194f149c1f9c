"""For output formats: streams tensors into files, and tells which are equal."""

from collections.abc import Callable, Hashable

import numpy as np

from moconv.background import BackgroundFile
from moconv.graph import FileRange, Tensor
from moconv.graph.tensor import Data, pieces

_SAMPLE = 256
_ALIGNMENT = 64


class WeightsFile:
    """A file of nothing but tensors, each aligned, and equal ones stored once."""

    def __init__(self, file: BackgroundFile, advance: Callable[[int], None]) -> None:
        self._file = file
        self._advance = advance
        self._contents = Contents()
        self._offsets: dict[tuple[object, bool], int | None] = {}

    def add(self, tensor: Tensor) -> int:
        """Store a tensor as it is, and return its offset."""
        key = self._contents.identity(tensor.data), False
        if (offset := self._offsets.get(key)) is None:
            offset = self._offsets[key] = self._align(tensor.nbytes)
            write_whole(self._file, tensor, self._advance)
        return offset

    def add_halved(self, tensor: Tensor) -> int | None:
        """Store a float32 tensor as float16. None where float16 cannot hold it."""
        key = self._contents.identity(tensor.data), True
        if key not in self._offsets:
            offset = self._align(tensor.nbytes)
            self._offsets[key] = offset if write_halved(self._file, tensor, self._advance) else None
        return self._offsets[key]

    def _align(self, size: int) -> int:
        self._file.write(bytes(-self._file.tell() % (_ALIGNMENT if size >= _ALIGNMENT else 8)))
        return self._file.tell()


class Contents:
    """Tells which tensors hold the same bytes."""

    def __init__(self) -> None:
        self._first_alike: dict[tuple[int, bytes], FileRange] = {}
        self._digests: dict[FileRange, bytes] = {}
        self._by_digest: dict[bytes, FileRange] = {}

    def identity(self, data: Data) -> Hashable:
        """Equal for equal contents. A range is read in full only if another begins like it."""
        if isinstance(data, bytes):
            return data
        if not isinstance(data, FileRange):
            return type(data), data.identity(self.identity)
        sample = data.size, data._replace(size=min(data.size, _SAMPLE), checksum=None).read()
        first = self._first_alike.setdefault(sample, data)
        if first == data:
            return first
        self._by_digest.setdefault(self._digest(first), first)
        return self._by_digest.setdefault(self._digest(data), data)

    def _digest(self, data: FileRange) -> bytes:
        import hashlib

        if data not in self._digests:
            hasher = hashlib.sha256()
            for piece in pieces(data):
                hasher.update(piece)
            self._digests[data] = hasher.digest()
        return self._digests[data]


def write_whole(file: BackgroundFile, tensor: Tensor, advance: Callable[[int], None]) -> None:
    for piece in pieces(tensor.data):
        file.write(piece)
        advance(len(piece))


def write_halved(file: BackgroundFile, tensor: Tensor, advance: Callable[[int], None]) -> bool:
    """Append a float32 tensor as float16, or nothing where float16 cannot hold it."""
    from moconv.compression import Halver
    from moconv.compression.quantized import Part

    if isinstance(tensor.data, Part):  # the levels were rounded for these very scales
        return False
    start, halver = file.tell(), Halver(tensor.nbytes // 4)
    for piece in pieces(tensor.data):
        file.write(halver.convert(np.frombuffer(piece, "<f4")).data)
        advance(len(piece))
    if not halver.fits:
        file.truncate(start)
    return halver.fits
