"""Reads protobuf files by a compact schema, and leaves their large payloads in the file.

A plugin that imports this module depends on the `protobuf` package itself.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from moconv.errors import ConversionError, printable
from moconv.graph import FileRange, SourceFile

LIFT_SIZE = 2048
"""A payload of this many bytes or more stays in the file."""
DEEPEST_NESTING = 100  # the protobuf library's own limit

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {"bool", "bytes", "double", "float", "int32", "int64", "string", "uint32", "uint64"}
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
_LOCATION = 10_000  # a lifted payload leaves its offset and size under its field number plus this

_Plan: TypeAlias = "dict[int, _Plan | None]"  # where to look further; None marks a payload


class Schema:
    """Messages as text, with fields such as `repeated Node node = 1`. Others are passed over.

    A field that begins with `payload` is large, raw bytes: find it with `payload()`. One
    that begins with `optional` tells a zero from no value.
    """

    def __init__(
        self, package: str, messages: dict[str, str], enums: dict[str, dict[str, int]] | None = None
    ) -> None:
        file = descriptor_pb2.FileDescriptorProto(name=package, package=package, syntax="proto3")
        for name, values in (enums or {}).items():  # only the text format needs their names
            file.enum_type.add(
                name=name, value=[{"name": k, "number": n} for k, n in values.items()]
            )
        self._plans: dict[str, _Plan] = {name: {} for name in messages}
        for name, fields in messages.items():
            message = file.message_type.add(name=name)
            for field in fields.split(";"):
                self._add_field(message, field)
        pool = descriptor_pool.DescriptorPool()  # a pool of its own clashes with no framework's
        self._descriptors = pool.AddSerializedFile(file.SerializeToString()).message_types_by_name

    def _add_field(self, message: descriptor_pb2.DescriptorProto, text: str) -> None:
        *marks, type, name, _, digits = text.split()
        number = int(digits)
        label = _Field.LABEL_REPEATED if "repeated" in marks else _Field.LABEL_OPTIONAL
        field = message.field.add(name=name, number=number, label=label)
        if type in _SCALARS:
            field.type = getattr(_Field, f"TYPE_{type.upper()}")
        elif type not in self._plans:
            field.type, field.type_name = _Field.TYPE_ENUM, type
        else:
            field.type, field.type_name = _Field.TYPE_MESSAGE, type
            self._plans[message.name][number] = self._plans[type]
        if "optional" in marks:
            field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
            message.oneof_decl.add(name=f"_{name}")
        if "payload" in marks:
            self._plans[message.name][number] = None
            location = message.field.add(name=f"{name}_location", number=number + _LOCATION)
            location.type, location.label = _Field.TYPE_FIXED64, _Field.LABEL_REPEATED

    def read(self, source: SourceFile, root: str) -> Any:
        with _explaining(DecodeError), source.open() as file:
            return self.parse(_lifted(file, 0, source.size, self._plans[root], 0), root)

    def new(self, message: str, /, **fields: Any) -> Any:
        return message_factory.GetMessageClass(self._descriptors[message])(**fields)

    def parse(self, data: bytes, root: str) -> Any:
        with _explaining(DecodeError):
            return message_factory.GetMessageClass(self._descriptors[root]).FromString(data)

    def read_text(self, source: SourceFile, root: str) -> Any:
        """The text format. All of it is held in memory."""
        from google.protobuf import text_format

        with _explaining(text_format.ParseError, UnicodeError, RecursionError):
            text = source.read().decode("utf-8-sig")
            return text_format.Parse(text, self.parse(b"", root), allow_unknown_field=True)


@contextmanager
def _explaining(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise ConversionError(
            f"the file is damaged, cut short or nested too deeply ({printable(str(error)[:200])}). "
            "Download or export it again."
        ) from error


def payload(message: Any, field: str, source: SourceFile) -> FileRange | None:
    """Where a payload lies, if it was left in the file. A small one is in the field itself."""
    location = getattr(message, f"{field}_location")
    if not location:
        return None
    if len(location) != 2 or sum(location) > source.size or getattr(message, field):
        raise ConversionError(f"its {field} is stored in several pieces, which is not supported")
    return FileRange(source, *location)


def _lifted(file: BufferedReader, start: int, end: int, plan: _Plan, depth: int) -> bytes:
    """The message between two offsets, with a location in place of each large payload."""
    if depth > DEEPEST_NESTING:
        raise DecodeError(f"more than {DEEPEST_NESTING} levels")
    parts = []
    copied = position = start
    while position < end:
        tag, content, following = _field_at(file, position, end)
        if following - content >= LIFT_SIZE and (number := tag >> 3) in plan:
            file.seek(copied)
            parts.append(file.read(position - copied))
            if (inner := plan[number]) is None:
                number, body = number + _LOCATION, struct.pack("<QQ", content, following - content)
            else:
                body = _lifted(file, content, following, inner, depth + 1)
            parts += [field_head(number, len(body)), body]
            copied = following
        position = following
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
