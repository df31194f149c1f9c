"""Tokens, numbers and arrays, as Kaldi writes them in binary and in text."""

import mmap
import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from typing import Any, Literal

import numpy as np

from moconv import ConversionError
from moconv.graph import Array, FileRange, Ints, SourceFile, Tensor, types

_TOKEN = re.compile(rb"\s*(\S{1,1000})\s?")
_TAG = re.compile(rb"\s*(<[^\s<>]{1,100}>)")
_BRACKETS = re.compile(rb"\s*\[")


class Stream(ABC):
    """A position in a file. Each method reads one thing and moves past it."""

    def __init__(self, file: SourceFile, data: mmap.mmap, at: int) -> None:
        self.file = file
        self.data = data
        self.at = at

    def token(self) -> str:
        if not (match := _TOKEN.match(self.data, self.at)):
            raise self.cut_off()
        self.at = match.end()
        return match[1].decode(errors="replace")

    def peek(self) -> str:
        """The tag that comes next, if one does."""
        match = _TAG.match(self.data, self.at)
        return match[1].decode(errors="replace") if match else ""

    def accept(self, tag: str) -> bool:
        return self.peek().lower() == tag.lower() and bool(self.token())

    def expect(self, tag: str) -> None:
        if not self.accept(tag):
            raise self.unexpected(tag)

    def until(self, pattern: bytes) -> bytes:
        """Everything before the pattern, which is passed too."""
        if not (match := re.compile(pattern).search(self.data, self.at)):
            raise self.cut_off()
        start, self.at = self.at, match.end()
        return self.data[start : match.start()]

    def starts_with(self, text: bytes) -> bool:
        return self.data[self.at : self.at + len(text)] == text

    def is_at_end(self) -> bool:
        return not _TOKEN.match(self.data, self.at)

    def cut_off(self) -> ConversionError:
        return ConversionError(
            f"the file is cut off at byte {len(self.data):,}", advice="Copy or download it again."
        )

    def unexpected(self, wanted: str) -> ConversionError:
        match = _TOKEN.match(self.data, self.at)
        if match is None or match.end(1) == len(self.data):
            return self.cut_off()
        found = match[1][:40].decode(errors="replace")
        return ConversionError(f"expected {wanted} at byte {self.at:,}, but found {found!r}")

    def vector(self) -> Tensor:
        return self.array(1)

    def matrix(self) -> Tensor:
        return self.array(2)

    @abstractmethod
    def integer(self) -> int: ...

    @abstractmethod
    def number(self) -> float: ...

    @abstractmethod
    def flag(self) -> bool: ...

    @abstractmethod
    def integers(self, in_each: int = 1) -> Ints:
        """A list of integers, or of pairs of them, flattened."""

    @abstractmethod
    def array(self, rank: Literal[1, 2]) -> Tensor:
        """In float32, which Kaldi computes in, however it is stored."""

    @abstractmethod
    def skip_values(self) -> None:
        """Go to the next tag."""


class _Binary(Stream):
    def _take(self, size: int) -> int:
        start = self.at
        if start + size > len(self.data):
            raise self.cut_off()
        self.at += size
        return start

    def _scalar(self, formats: dict[bytes, str], what: str) -> Any:
        """Its size comes first."""
        if not (format := formats.get(self.data[self.at : self.at + 1])):
            raise self.unexpected(what)
        return struct.unpack_from(format, self.data, self._take(struct.calcsize(format)))[0]

    def _length(self) -> int:
        length: int = self._scalar({b"\4": "<xI"}, "a size")
        return length

    def integer(self) -> int:
        return int(self._scalar({b"\4": "<xi"}, "an integer"))

    def number(self) -> float:
        return float(self._scalar({b"\4": "<xf", b"\10": "<xd"}, "a number"))

    def flag(self) -> bool:
        if not (self.starts_with(b"T") or self.starts_with(b"F")):
            raise self.unexpected("T or F")
        return self.data[self._take(1)] == ord("T")

    def integers(self, in_each: int = 1) -> Ints:
        count = self._length() * in_each
        return struct.unpack_from(f"<{count}i", self.data, self._take(4 * count))

    def array(self, rank: Literal[1, 2]) -> Tensor:
        stored = self._stored(rank)
        with np.errstate(over="ignore"):
            return stored if stored.type is types.f32 else Tensor.of(stored.read().astype("<f4"))

    def _stored(self, rank: int) -> Tensor:
        kind, what = ((b"V ", "a vector"), (b"M ", "a matrix"))[rank - 1]
        type = {b"F" + kind: types.f32, b"D" + kind: types.f64}.get(
            self.data[self.at : self.at + 3]
        )
        if type is None:
            raise self.unexpected(what)
        self._take(3)
        shape = tuple([self._length() for _ in range(rank)])
        size = prod(shape) * type.bits // 8
        return Tensor(type, shape, FileRange(self.file, self._take(size), size))

    def skip_values(self) -> None:
        while not (head := self.data[self.at : self.at + 3]).startswith(b"<"):
            if head[1:] in (b"V ", b"M "):
                self._stored(1 if head[1:] == b"V " else 2)
            elif head.startswith((b"T", b"F")):
                self.flag()
            else:
                self.number()


class _Text(Stream):
    def _word(self, pattern: str, what: str) -> str:
        start = self.at
        if not re.fullmatch(pattern, word := self.token()):
            self.at = start
            raise self.unexpected(what)
        return word

    def integer(self) -> int:
        return int(self._word(r"[-+]?[0-9]{1,10}", "an integer"))

    def number(self) -> float:
        return float(self._word(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", "a number"))

    def flag(self) -> bool:
        return self._word("T|F", "T or F") == "T"

    def _bracketed(self, type: type, rank: Literal[1, 2], in_each: int = 1) -> Array:
        if not (opening := _BRACKETS.match(self.data, self.at)):
            raise self.unexpected("[")
        start, end = opening.end(), self.data.find(b"]", opening.end())
        if end < 0:
            raise self.cut_off()
        text, self.at = self.data[start:end], end + 1
        if not text or text.isspace():
            return np.empty((0,) * rank, type)
        if rank == 1:
            text = b" ".join(text.replace(b",", b" ", -1 if in_each > 1 else 0).split())
        try:
            array: Array = np.loadtxt(text.splitlines(), type, comments=None, ndmin=rank)
        except ValueError as error:
            cause = re.split(r" at row|;", str(error))[0]
            raise ConversionError(f"the array at byte {start:,} is malformed: {cause}") from error
        if array.size % in_each:
            raise ConversionError(f"the array at byte {start:,} does not hold pairs")
        return array

    def integers(self, in_each: int = 1) -> Ints:
        return tuple(self._bracketed(np.int32, 1, in_each).tolist())

    def array(self, rank: Literal[1, 2]) -> Tensor:
        return Tensor.of(self._bracketed(np.float32, rank))

    def skip_values(self) -> None:
        if (at := self.data.find(b"<", self.at)) < 0:
            raise self.cut_off()
        self.at = at


@contextmanager
def opened(file: SourceFile) -> Iterator[Stream]:
    with file.open() as handle:
        if not file.size:
            raise ConversionError("the file is empty", advice="Copy or download it again.")
        with mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[:2] == b"\0B":
                yield _Binary(file, data, 2)
            else:
                yield _Text(file, data, 3 if data[:3] == b"\xef\xbb\xbf" else 0)
