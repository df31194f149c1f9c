"""Parses the values of `--input` and `--output`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import TypeAlias

from moconv.errors import UsageError
from moconv.graph import Dim, Range, Shape
from moconv.graph.dims import between
from moconv.graph.types import ELEMENT_TYPES
from moconv.source.records import Port

Sizes: TypeAlias = Sequence[int | str | None]
InputChoice: TypeAlias = str | Sequence[str] | Mapping[str, Sizes | None]

_NAME = r"(?P<name>(?:\\[,\[{]|[^,\[{])*)"
_INPUT = _NAME + r"(?:\[(?P<shape>[^\[\]]*)\])?\s*(?:\{(?P<type>\w*)\})?\s*(?:,|\Z)"
_OUTPUT = r"(?P<name>(?:\\,|[^,])*)(?:,|\Z)"
_LARGEST_SIZE = 2**63 - 1


def parse_inputs(choice: InputChoice | None) -> list[Port]:
    """Text is `a[1,3,?,1..8]{f32},b`. Names in a list or a mapping are taken as they are."""
    if isinstance(choice, Mapping):
        return [Port(name, None, _shape(sizes)) for name, sizes in choice.items()]
    if not isinstance(choice, str):
        return [Port(name) for name in choice or ()]
    ports = []
    for item in _items(_INPUT, choice, "--input", "name[1,3,?,1..8]"):
        if item["type"] is not None and item["type"] not in ELEMENT_TYPES:
            raise UsageError(f"{item['type']!r} is not one of the types {', '.join(ELEMENT_TYPES)}")
        sizes = (
            None if item["shape"] is None else re.findall(r"[^,\s]+|(?<=,)\s*(?=,)", item["shape"])
        )
        ports.append(
            Port(_unescaped(item["name"]), ELEMENT_TYPES.get(item["type"] or ""), _shape(sizes))
        )
    return ports


def parse_outputs(choice: str | Sequence[str] | None) -> list[str]:
    if not isinstance(choice, str):
        return list(choice or ())
    return [_unescaped(item["name"]) for item in _items(_OUTPUT, choice, "--output", "a,b")]


def _items(pattern: str, text: str, option: str, example: str) -> Iterable[re.Match[str]]:
    position = 0
    while position < len(text):
        item = re.compile(pattern).match(text, position)
        if item is None or not item[0].strip(", "):
            raise UsageError(
                f"cannot read {option} from {text[position:]!r} on. Write it as in {example!r}, "
                "with a backslash before any comma or opening bracket in a name."
            )
        yield item
        position = item.end()


def _unescaped(name: str) -> str:
    return re.sub(r"\\([,\[{])", r"\1", name.strip())


def _shape(sizes: Sizes | None) -> Shape:
    return None if sizes is None else tuple(_dimension(str(size)) for size in sizes)


def _dimension(text: str) -> Dim:
    if text in ("?", "-1", "None"):
        return Range()
    if match := re.fullmatch(r"([0-9]{1,19})|([0-9]{0,19})\.\.([0-9]{0,19})", text):
        low, high = match[1] or match[2], match[1] or match[3]
        if int(low or 0) <= int(high or _LARGEST_SIZE) <= _LARGEST_SIZE:
            return between(int(low or 0), int(high) if high else inf)
    raise UsageError(f"{text!r} is not a size. Write a number, ? for any, or bounds such as 1..8.")
