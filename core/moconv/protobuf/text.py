"""The text format. Long strings go past the library, which takes 10 s for 100 MB of them."""

import os
import re
from collections.abc import Container, Iterator
from itertools import takewhile
from typing import Any, BinaryIO

from google.protobuf import text_format
from google.protobuf.message import Message

from moconv.protobuf.binary import LIFT_SIZE

ERRORS = (text_format.ParseError, UnicodeError, RecursionError)
_STRING_FIELD = re.compile(rb'\s*(\w+): "')
_QUOTE = re.compile(rb'"(?<![^\\]\\")')  # not those after a single backslash, which are most
_TICKET_SIZE = 16


def parse(file: BinaryIO, root: Any, payloads: Container[str]) -> Any:
    """Fill in a message. `payloads` names the fields of raw bytes that may be long."""
    lifted: dict[bytes, bytes] = {}
    lines = []
    for line in file:
        field = _STRING_FIELD.match(line) if len(line) > LIFT_SIZE else None
        if field and field[1].decode() in payloads and (end := _string_end(line, field.end())):
            ticket = os.urandom(_TICKET_SIZE // 2).hex().encode()
            lifted[ticket] = line[field.end() : end].decode("unicode_escape").encode("latin-1")
            line = field[0] + ticket + line[end:]
        lines.append(line)
    text_format.Parse(b"".join(lines).decode("utf-8-sig"), root, allow_unknown_field=True)
    for message, name, value in _strings(root) if lifted else ():
        if (ticket := value[:_TICKET_SIZE]) in lifted:  # further strings may have joined it
            setattr(message, name, lifted.pop(ticket) + value[_TICKET_SIZE:])
    return root


def _string_end(line: bytes, start: int) -> int | None:
    """The first quote behind an even number of backslashes."""
    for quote in _QUOTE.finditer(line, start):
        backslashes = takewhile(lambda at: line[at] == ord("\\"), range(quote.start() - 1, 0, -1))
        if len(list(backslashes)) % 2 == 0:
            return quote.start()
    return None


def _strings(message: Any) -> Iterator[tuple[Any, str, bytes]]:
    for field, value in message.ListFields():
        if isinstance(value, bytes):
            yield message, field.name, value
        elif field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _strings(inner)
