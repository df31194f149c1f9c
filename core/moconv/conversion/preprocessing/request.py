"""Parses the preprocessing options. Each is a list of values, with a tensor's name or without."""

from collections.abc import Mapping, Sequence
from math import isfinite
from typing import NamedTuple, TypeAlias, TypeVar

from moconv.conversion.preprocessing.layouts import Layout, parse_layout
from moconv.errors import UsageError
from moconv.graph import Floats
from moconv.source.selection import items, unescaped

Item = TypeVar("Item")
Named: TypeAlias = Sequence[tuple[str, Item]]

_NAME = r"(?P<name>(?:\\.|[^,\[(])*)"
_NUMBERS = _NAME + r"[\[(](?P<value>[^\[\]()]*)[\])]\s*(?:,|\Z)"
_LAYOUT = rf"(?:{_NAME}\((?P<value>[^()]*)\)|(?P<bare>(?:\[[^\]]*\]|[^,()\[])+))\s*(?:,|\Z)"


class Request(NamedTuple):
    batch: int | None = None
    reverses_channels: bool = False
    means: Named[Floats] = ()
    scales: Named[Floats] = ()
    layouts: tuple[Named[Layout], Named[Layout]] = ((), ())
    """The model's own, and the wanted ones."""


def parse_numbers(
    given: str | Sequence[float] | Mapping[str, Sequence[float]] | None, option: str
) -> Named[Floats]:
    pairs: Named[Sequence[float | str]]
    if isinstance(given, str):
        found = items(_NUMBERS, given, option, "image[127,127,127]")
        pairs = [(unescaped(x["name"]), x["value"].replace(",", " ").split()) for x in found]
    elif isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [] if given is None else [("", given)]
    try:
        parsed = [(name, tuple(map(float, numbers))) for name, numbers in pairs]
    except (TypeError, ValueError) as error:
        raise UsageError(f"{option} takes lists of numbers: {error}") from error
    if not all(numbers and all(map(isfinite, numbers)) for _, numbers in parsed):
        raise UsageError(f"{option} takes lists of finite numbers")
    return parsed


def parse_scales(
    values: str | Sequence[float] | Mapping[str, Sequence[float]] | None, scale: float | None
) -> Named[Floats]:
    if scale is not None and values is not None:
        raise UsageError("give --scale or --scale-values, not both")
    scales = parse_numbers(values if scale is None else [scale], "--scale-values")
    if any(0 in numbers for _, numbers in scales):
        raise UsageError("inputs are divided by the scale, so it cannot be 0")
    return scales


def parse_layouts(
    both: str | Mapping[str, str] | None,
    source: str | Mapping[str, str] | None,
    target: str | Mapping[str, str] | None,
) -> tuple[Named[Layout], Named[Layout]]:
    if both is None:
        sources, targets = _texts(source, "--source-layout"), _texts(target, "--target-layout")
        return _layouts(sources), _layouts(targets)
    if source is not None or target is not None:
        raise UsageError("give --layout, or --source-layout and --target-layout, not both")
    texts = _texts(both, "--layout")
    return (
        _layouts([(name, text.partition("->")[0]) for name, text in texts]),
        _layouts([(name, text.split("->", 1)[-1]) for name, text in texts]),
    )


def _texts(given: str | Mapping[str, str] | None, option: str) -> Named[str]:
    if not isinstance(given, str):
        return list((given or {}).items())
    found = items(_LAYOUT, given, option, "image(nhwc->nchw)")
    return [(unescaped(x["name"] or ""), x["bare"] or x["value"]) for x in found]


def _layouts(texts: Named[str]) -> Named[Layout]:
    return [(name, parse_layout(text)) for name, text in texts]
