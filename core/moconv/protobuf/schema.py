"""Message types from a compact description, without generated code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from moconv.errors import damaged, printable
from moconv.graph import SourceFile
from moconv.protobuf.binary import LOCATION, Plan, lifted

_Field = descriptor_pb2.FieldDescriptorProto
_SCALARS = {
    "bool",
    "bytes",
    "double",
    "fixed32",
    "float",
    "int32",
    "int64",
    "string",
    "uint32",
    "uint64",
}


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
        self._plans: dict[str, Plan] = {name: {} for name in messages}
        self._raw_payloads: set[str] = set()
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
            if type == "bytes":
                self._raw_payloads.add(name)
            location = message.field.add(name=f"{name}_location", number=number + LOCATION)
            location.type, location.label = _Field.TYPE_FIXED64, _Field.LABEL_REPEATED

    def read(self, source: SourceFile, root: str) -> Any:
        with _explaining(DecodeError), source.open() as file:
            return self.parse(lifted(file, 0, source.size, self._plans[root], 0), root)

    def new(self, message: str, /, **fields: Any) -> Any:
        return message_factory.GetMessageClass(self._descriptors[message])(**fields)

    def parse(self, data: bytes, root: str) -> Any:
        with _explaining(DecodeError):
            return message_factory.GetMessageClass(self._descriptors[root]).FromString(data)

    def read_text(self, source: SourceFile, root: str) -> Any:
        """The text format. All of it is held in memory."""
        from moconv.protobuf import text

        with _explaining(*text.ERRORS), source.open() as file:
            return text.parse(file, self.new(root), self._raw_payloads)


@contextmanager
def _explaining(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise damaged(printable(str(error)[:200])) from error
