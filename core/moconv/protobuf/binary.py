"""The wire format, as far as it takes to leave large payloads in the file."""

import struct
from collections import Counter
from io import BufferedReader
from typing import Any, TypeAlias

from google.protobuf.message import DecodeError

from moconv.errors import ConversionError
from moconv.graph import FileRange, SourceFile

LIFT_SIZE = 2048
"""A payload of this many bytes or more stays in the file."""
DEEPEST_NESTING = 100  # the protobuf library's own limit
LOCATION = 10_000
"""A lifted payload leaves its offset and size under its field number plus this."""
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5

Plan: TypeAlias = "dict[int, Plan | None]"
"""The fields in which to look further. None marks a payload."""


def payload(message: Any, field: str, source: SourceFile) -> FileRange | None:
    """Where a payload lies, if it was left in the file. A small one is in the field itself."""
    location = getattr(message, f"{field}_location")
    if not location:
        return None
    if len(location) != 2 or sum(location) > source.size or getattr(message, field):
        raise ConversionError(f"its {field} is stored in several pieces, which is not supported")
    return FileRange(source, *location)


def lifted(file: BufferedReader, start: int, end: int, plan: Plan, depth: int) -> bytes:
    """The message between two offsets, with a location in place of each large payload."""
    if depth > DEEPEST_NESTING:
        raise DecodeError(f"more than {DEEPEST_NESTING} levels")
    large, payloads, position = [], [], start
    while position < end:
        tag, content, following = _field_at(file, position, end)
        if (number := tag >> 3) in plan:
            payloads += [number] if plan[number] is None else []
            if following - content >= LIFT_SIZE:
                large.append((number, position, content, following))
        position = following
    parts, copied, counts = [], start, Counter(payloads)
    for number, position, content, following in large:
        if counts[number] > 1:  # the library knows how to join the pieces
            continue
        file.seek(copied)
        parts.append(file.read(position - copied))
        if (inner := plan[number]) is None:
            number, body = number + LOCATION, struct.pack("<QQ", content, following - content)
        else:
            body = lifted(file, content, following, inner, depth + 1)
        parts += [field_head(number, len(body)), body]
        copied = following
    file.seek(copied)
    return b"".join([*parts, file.read(end - copied)])


def _field_at(file: BufferedReader, position: int, end: int) -> tuple[int, int, int]:
    """A field's tag, the offset of its content, and that of the next field."""
    file.seek(position)
    head = file.read(20)
    tag, used = read_varint(head, 0)
    kind = tag & 7
    if kind in (_VARINT, _SIZED):
        number, used = read_varint(head, used)
        size = number if kind == _SIZED else 0
    else:
        size = {_FIXED64: 8, _FIXED32: 4}.get(kind, end)
    if tag < 8 or position + used + size > end:
        raise DecodeError(f"the field at byte {position} is not whole")
    return tag, position + used, position + used + size


def read_varint(data: bytes, start: int) -> tuple[int, int]:
    """The number, and the offset behind it."""
    if start < len(data) and data[start] < 0x80:
        return data[start], start + 1
    number = 0
    for count, byte in enumerate(data[start : start + 10]):
        number |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return number, start + count + 1
    raise DecodeError("a number is not whole")


def field_head(number: int, size: int, width: int = 1) -> bytes:
    """What precedes a field's content. The size takes at least `width` bytes."""
    return _varint_bytes(number << 3 | _SIZED) + _varint_bytes(size, width)


def _varint_bytes(number: int, width: int = 1) -> bytes:
    data = bytearray()
    while number >= 0x80 or len(data) + 1 < width:
        data.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*data, number])
