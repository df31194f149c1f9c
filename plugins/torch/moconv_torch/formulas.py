"""Recognizes the sizes of a program's tensors in its formulas.

A file spells a size in sympy's words and a guard in Python's, and simplifies each in its own way.
So formulas are compared by their values at a few sample sizes. A table interprets them, never
Python.
"""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations
from random import Random
from typing import Any, TypeAlias

from moconv import ConversionError

Samples: TypeAlias = tuple[Fraction | int, ...]
"""A formula's value at each choice of sample sizes."""
Lookup: TypeAlias = Callable[[ast.expr], "Samples | None"]

_SAMPLES = 8
_LONGEST = 20_000
_MOST_OPEN_AXES = 8
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *x: sum(x), "Sub": operator.sub, "USub": operator.neg,
    "Pow": math.pow, "PowByNatural": math.pow, "FloatPow": math.pow,
    **dict.fromkeys(("Mul", "Mult"), lambda *x: math.prod(x)),
    **dict.fromkeys(("Div", "FloatTrueDiv", "IntTrueDiv", "Rational"), operator.truediv),
    **dict.fromkeys(("FloorDiv", "CleanDiv"), operator.floordiv),
    **dict.fromkeys(("Mod", "PythonMod"), operator.mod),
    **dict.fromkeys(("Max", "max"), max),
    **dict.fromkeys(("Min", "min"), min),
    **dict.fromkeys(("Abs", "abs"), abs),
    **dict.fromkeys(("CeilToInt", "math.ceil"), math.ceil),
    **dict.fromkeys(("FloorToInt", "math.floor"), math.floor),
    **dict.fromkeys(("TruncToInt", "math.trunc"), math.trunc),
    **dict.fromkeys(("RoundToInt", "round"), round),
    **dict.fromkeys(("Integer", "Float", "ToFloat", "torch.sym_float"), operator.pos),
}  # fmt: skip


def parsed(text: str) -> ast.expr:
    if len(text) > _LONGEST:
        raise ConversionError("a formula of its sizes is too long", advice="Keep its sizes fixed.")
    return ast.parse(text, mode="eval").body


def call_of(tree: ast.expr) -> tuple[str, list[ast.expr]]:
    """The name of a function or operator, and its operands."""
    match tree:
        case ast.Call(ast.Name(name), operands):
            return name, operands
        case ast.Call(function, operands):
            return ast.unparse(function), operands
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            return type(op).__name__, [left, right]
        case ast.UnaryOp(op, operand):
            return type(op).__name__, [operand]
        case ast.BoolOp(op, operands):
            return type(op).__name__, operands
    return type(tree).__name__, []


def symbol_in(tree: ast.expr) -> str | None:
    """The name in `Symbol('s0')`."""
    match call_of(tree):
        case "Symbol", [ast.Constant(str(name))]:
            return name
    return None


def sampled(tree: ast.expr, lookup: Lookup = lambda tree: None) -> Samples | None:
    """A formula's samples, if the table knows all of it. `lookup` gives those of other terms."""
    if name := symbol_in(tree):
        return _samples_of_symbol(name)
    function, operands = call_of(tree)
    try:
        if isinstance(tree, ast.Constant) and isinstance(number := tree.value, int | float | str):
            return (_exact(number),) * _SAMPLES
        if function not in _FUNCTIONS:
            return lookup(tree)
        columns = [x for operand in operands if (x := sampled(operand, lookup))]
        if len(columns) < len(operands):
            return None
        return tuple(_exact(_FUNCTIONS[function](*row)) for row in zip(*columns, strict=True))
    except (ArithmeticError, ValueError):
        return None


@lru_cache
def _samples_of_symbol(name: str) -> Samples:
    return tuple(Random(name).sample(range(1000, 10_000), _SAMPLES))


def _exact(number: float | str | Fraction) -> Fraction | int:
    return number if isinstance(number, int | Fraction) else Fraction(float(number))


def formula_of(number: Any) -> str:
    """The text of a size or a computed number, as the file describes one."""
    return str(
        number["as_expr"]["expr_str"] if "as_expr" in number else next(iter(number.values()))
    )


class Sizes:
    """The products of open sizes that any one tensor of a graph has, such as its strides."""

    def __init__(self, graph: Any) -> None:
        self._graph = graph

    def is_multiple(self, samples: Samples) -> bool:
        """Whether it is such a product or a multiple, so that it is 1 only where sizes are 1."""
        return any(samples[0] >= own for own, _ in self._products.get(_ratios(samples), ()))

    def counts_elements(self, samples: Samples) -> bool:
        """Whether some tensor has at least as many elements, whatever the sizes are."""
        return any(samples[0] <= most for _, most in self._products.get(_ratios(samples), ()))

    @cached_property
    def _products(self) -> dict[Samples, list[Samples]]:
        """By their ratios, each one's first sample: alone, and times the tensor's fixed sizes."""
        shapes = set(_shapes(self._graph))
        formulas = {text for shape in shapes for text in shape if not text.isdigit()}
        samples = {text: x for text in formulas if (x := sampled(parsed(text)))}
        fixed: dict[tuple[Samples, ...], int] = {}
        for shape in shapes:
            count = math.prod(int(text) for text in shape if text.isdigit())
            for factors in _subsets([samples[text] for text in shape if text in samples]):
                fixed[factors] = max(count, fixed.get(factors, 0))
        products: dict[Samples, list[Samples]] = {}
        for factors, count in fixed.items():
            product = tuple(map(math.prod, zip(*factors, strict=True)))
            products.setdefault(_ratios(product), []).append((product[0], product[0] * count))
        return products


def _ratios(samples: Samples) -> Samples:
    """What a formula shares with its multiples: its samples in lowest terms."""
    multiple = math.lcm(*(x.denominator for x in samples))
    whole = [int(x * multiple) for x in samples]
    divisor = math.gcd(*whole) or 1
    return tuple(x // divisor for x in whole)


def _subsets(items: list[Samples]) -> Iterable[tuple[Samples, ...]]:
    items = sorted(items[:_MOST_OPEN_AXES])
    return (x for count in range(len(items)) for x in combinations(items, count + 1))


def _shapes(graph: Any) -> Iterator[tuple[str, ...]]:
    for meta in graph["tensor_values"].values():
        yield tuple(map(formula_of, meta["sizes"]))
    for node in graph["nodes"]:
        for item in node["inputs"]:
            if "as_graph" in item["arg"]:
                yield from _shapes(item["arg"]["as_graph"]["graph"])
