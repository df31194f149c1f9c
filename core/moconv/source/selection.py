"""Parses the options that choose a model's inputs and outputs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from moconv.errors import UsageError
from moconv.graph import Array, Dim, ElementType, Range, Shape
from moconv.graph.dims import between
from moconv.graph.types import ELEMENT_TYPES
from moconv.source.records import Port

Sizes: TypeAlias = Sequence[int | str | None]
InputChoice: TypeAlias = str | Sequence[str] | Mapping[str, Sizes | None]

_INPUT = (
    r"(?P<name>(?:\\[,\[{>]|(?!->)[^,\[{])*)(?:\[(?P<shape>[^\[\]]*)\])?\s*(?:\{(?P<type>\w*)\})?\s*"
    r"(?:->\s*(?P<value>\[[^\[\]]*\]|[^,\[\]]+)\s*)?(?:,|\Z)"
)
_OUTPUT = r"(?P<name>(?:\\,|[^,])*)(?:,|\Z)"
_SHAPE = r"\s*[\[(](?P<shape>[^\[\]()]*)[\])]\s*(?:,|\Z)"
_LARGEST_SIZE = 2**63 - 1
_TYPES = ELEMENT_TYPES | {str(x.numpy): x for x in ELEMENT_TYPES.values() if x.numpy}


class Ends(NamedTuple):
    """A port holds what the user gave, which may be a name alone, or all but a name."""

    inputs: Sequence[Port] = ()
    frozen: Sequence[tuple[Port, Array]] = ()
    outputs: Sequence[str] = ()


def parse_ends(
    input: InputChoice | None = None,
    shapes: str | Sizes | Sequence[Sizes] | None = None,
    values: str | Mapping[str, Any] | None = None,
    output: str | Sequence[str] | None = None,
) -> Ends:
    listed = _inputs(input, "--input")
    frozen = {port.name: (port, value) for port, value in listed if value is not None}
    for port, value in _frozen(values):
        described = next((other for other, _ in listed if other.name == port.name), port)
        frozen[port.name] = described, value
    if "" in frozen:
        raise UsageError('a fixed value needs a name, as in "flag->False"')
    inputs = [port for port, _ in listed if port.name not in frozen]
    if shapes is not None:
        inputs = _with_shapes(inputs, _shapes(shapes))
    if isinstance(output, str):
        output = [unescaped(item["name"]) for item in items(_OUTPUT, output, "--output", "a,b")]
    return Ends(inputs, list(frozen.values()), list(output or ()))


def _inputs(choice: InputChoice | None, option: str) -> list[tuple[Port, Array | None]]:
    """Text is `a[1,3,?,1..8]{f32},b->7`. Names in a list or a mapping are taken as they are."""
    if isinstance(choice, Mapping):
        return [(Port(name, None, _shape(sizes)), None) for name, sizes in choice.items()]
    if not isinstance(choice, str):
        return [(Port(name), None) for name in choice or ()]
    return [
        (
            Port(unescaped(x["name"]), _type(x["type"]), _shape(x["shape"])),
            _value(x["value"]),
        )
        for x in items(_INPUT, choice, option, "name[1,3,?,1..8]")
    ]


def _frozen(values: str | Mapping[str, Any] | None) -> list[tuple[Port, Array]]:
    if isinstance(values, str):
        pairs = _inputs(values, "--freeze-placeholder-with-value")
    else:
        pairs = [(Port(name), np.asarray(value)) for name, value in (values or {}).items()]
    frozen = [(port, x) for port, x in pairs if x is not None and x.dtype.kind in "biuf"]
    if len(frozen) != len(pairs):
        raise UsageError('--freeze-placeholder-with-value needs numbers, as in "flag->False,n->3"')
    return frozen


def _shapes(shapes: str | Sizes | Sequence[Sizes]) -> list[Shape]:
    if isinstance(shapes, str):
        return [_shape(x["shape"]) for x in items(_SHAPE, shapes, "--input-shape", "[1,3],[?]")]
    several = [x for x in shapes if isinstance(x, Sequence) and not isinstance(x, str)]
    return list(map(_shape, several)) or [_shape([str(size) for size in shapes])]


def _with_shapes(inputs: Sequence[Port], shapes: Sequence[Shape]) -> list[Port]:
    inputs = inputs or [Port("")] * len(shapes)
    if len(inputs) != len(shapes) or any(port.shape is not None for port in inputs):
        raise UsageError("--input-shape needs one shape for each name in --input, and none there")
    return [port._replace(shape=shape) for port, shape in zip(inputs, shapes, strict=True)]


def items(pattern: str, text: str, option: str, example: str) -> Iterable[re.Match[str]]:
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


def unescaped(name: str) -> str:
    return re.sub(r"\\([,\[{(>])", r"\1", name.strip())


def escaped(name: str) -> str:
    """A name as `--input` takes it."""
    return re.sub(r"[,\[{]|(?<=-)>", r"\\\g<0>", name)


def _type(name: str | None) -> ElementType | None:
    if name is not None and name not in _TYPES:
        raise UsageError(f"{name!r} is not one of the types {', '.join(ELEMENT_TYPES)}")
    return None if name is None else _TYPES[name]


def _value(text: str | None) -> Array | None:
    def number(word: str) -> float:
        if word.lower() in ("true", "false"):
            return word.lower() == "true"
        return int(word) if re.fullmatch(r"[-+]?\d{1,18}", word) else float(word)

    if text is None:
        return None
    try:
        if text.startswith("["):
            return np.array([number(word) for word in text[1:-1].replace(",", " ").split()])
        return np.array(number(text.strip()))
    except ValueError:
        raise UsageError(f"{text!r} is not a number, True, False or a list of those") from None


def _shape(sizes: str | Sizes | None) -> Shape:
    if isinstance(sizes, str):
        sizes = re.findall(r"[^,\s]+|(?<=,)\s*(?=,)", sizes)
    return None if sizes is None else tuple(_dimension(str(size)) for size in sizes)


def _dimension(text: str) -> Dim:
    if text in ("?", "-1", "None"):
        return Range()
    if match := re.fullmatch(r"([0-9]{1,19})|([0-9]{0,19})\.\.([0-9]{0,19})", text):
        low, high = match[1] or match[2], match[1] or match[3]
        if int(low or 0) <= int(high or _LARGEST_SIZE) <= _LARGEST_SIZE:
            return between(int(low or 0), int(high) if high else inf)
    raise UsageError(f"{text!r} is not a size. Write a number, ? for any, or bounds such as 1..8.")
