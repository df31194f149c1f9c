"""Reads protobuf's text format without a schema, since each fork of Caffe has fields of its own."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from moconv import ConversionError
from moconv.graph import SourceFile

Message: TypeAlias = dict[str, list[Any]]
"""Every field is a list. A word such as MAX is kept as text."""

LARGEST_FILE = 64 * 2**20
DEEPEST_NESTING = 20
_TOKEN = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\w.+-]+|[^\s:,;]""")
_CLOSING = {"{": "}", "<": ">"}
_TRUTH = {"true": True, "false": False}


class _SyntaxError(Exception):
    pass


def read_prototxt(file: SourceFile) -> Message:
    if file.size > LARGEST_FILE:
        raise ConversionError(
            f"{file.path.name!r} takes over 64 MB", advice="Name the deploy prototxt."
        )
    text = file.read().decode("utf-8-sig", "replace")
    position = 0

    def tokens() -> Iterator[str]:
        nonlocal position
        for match in _TOKEN.finditer(text):
            position = match.start()
            if not match[0].startswith("#"):
                yield match[0]

    try:
        return _message(tokens(), "", 0)
    except _SyntaxError as error:
        line = text.count("\n", 0, position) + 1
        raise ConversionError(
            f"line {line} of {file.path.name!r}: {error}",
            advice="Correct it, or download it again.",
        ) from None


def _message(tokens: Iterator[str], end: str, depth: int) -> Message:
    if depth > DEEPEST_NESTING:
        raise _SyntaxError(f"it nests more than {DEEPEST_NESTING} deep")
    message: Message = {}
    while (name := next(tokens, "")) != end:
        if not name.isidentifier():
            raise _SyntaxError(f"expected a field, not {name!r:.40}" if name else "it is cut short")
        values = message.setdefault(name, [])
        if (token := next(tokens, "")) != "[":
            values.append(_value(token, tokens, depth))
            continue
        while (token := next(tokens, "")) != "]":
            values.append(_value(token, tokens, depth))
    return message


def _value(token: str, tokens: Iterator[str], depth: int) -> Any:
    if token in _CLOSING:
        return _message(tokens, _CLOSING[token], depth + 1)
    if token[1:] and token[0] in "\"'":
        return re.sub(r"\\(.)", r"\1", token[1:-1])
    if token.isidentifier():
        return _TRUTH.get(token.lower(), token)
    try:
        return int(token) if re.fullmatch(r"[-+]?\d{1,10}", token) else float(token.rstrip("fF"))
    except ValueError:
        raise _SyntaxError(
            f"expected a value, not {token!r:.40}" if token else "it is cut short"
        ) from None
