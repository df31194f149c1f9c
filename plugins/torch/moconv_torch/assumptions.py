"""What an export has assumed of open sizes, such as the side that an `if` took."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from moconv.graph import Range
from moconv_torch.formulas import Lookup, Sizes, call_of, parsed, sampled, symbol_in

LARGEST_SIZE = 2**31 - 1
_REMAINDERS = ("Mod", "PythonMod")
_COMPARISONS = {
    "Unequality": "NotEq", "StrictGreaterThan": "Gt", "GreaterThan": "GtE",
    "StrictLessThan": "Lt", "LessThan": "LtE",
}  # fmt: skip


def range_of(symbol: str, ranges: Any) -> Range:
    """A symbol's bounds. PyTorch's least size of 2 only simplifies its proofs."""
    limits = ranges.get(symbol, {})
    low, high = int(limits.get("min_val") or 0), int(limits.get("max_val") or LARGEST_SIZE)
    return Range(low if low > 2 else 0, high if high < LARGEST_SIZE else float("inf"), symbol)


def declared_guards(formulas: Mapping[str, str], ranges: Any) -> Iterator[str]:
    """The guards that the formulas of the inputs' sizes imply, such as a bound or `2 * dim`.

    An export decides by them without a guard of its own. The keys are the sizes' terms in a guard.
    """
    first_terms: dict[str, str] = {}
    for term, formula in formulas.items():
        if (linear := _as_linear(parsed(formula))) is None:
            continue  # PyTorch has derived it from a guard
        symbol, scale, offset = linear
        if symbol in first_terms:
            yield f"{term} == {scale} * {first_terms[symbol]} + {offset}"
            continue
        first_terms[symbol] = (
            term if (scale, offset) == (1, 0) else f"(({term} - {offset}) // {scale})"
        )
        if scale > 1:
            yield f"({term} - {offset}) % {scale} == 0"
        if (bounds := range_of(symbol, ranges)).low:
            yield f"{first_terms[symbol]} >= {bounds.low}"
        if bounds.high < LARGEST_SIZE:
            yield f"{first_terms[symbol]} <= {bounds.high}"


def _as_linear(tree: ast.expr) -> tuple[str, int, int] | None:
    """The parts of `scale * symbol + offset`, which is all that a `Dim` can be."""
    symbols = {
        name: x for x in ast.walk(tree) if isinstance(x, ast.expr) and (name := symbol_in(x))
    }
    if len(symbols) != 1:
        return None
    ((name, symbol),) = symbols.items()
    x, y = sampled(symbol), sampled(tree)
    if not x or not y or x[0] == x[1]:
        return None
    scale = (y[1] - y[0]) // (x[1] - x[0])
    offset = int(y[0] - scale * x[0])
    return (
        (name, scale, offset) if scale > 0 and y == tuple(scale * at + offset for at in x) else None
    )


def conjuncts(guard: ast.expr) -> Sequence[ast.expr]:
    function, operands = call_of(guard)
    return [x for part in operands for x in conjuncts(part)] if function == "And" else [guard]


def is_about_strides(guard: ast.expr, sizes: Sizes, lookup: Lookup = lambda tree: None) -> bool:
    """Whether a guard says only that some tensor's sizes are not 1.

    PyTorch assumes that to tell its strides apart, as in `h * w != w`. The IR has no strides, and
    is right at such sizes. A comparison of any other number with 1 is the model's own. One of a
    remainder is likely to be, even if a tensor has that size.
    """
    function, operands = call_of(guard)
    if function == "Or":
        return any(is_about_strides(x, sizes, lookup) for x in operands)
    if len(operands) != 2:
        return False

    def exceeds(larger: ast.expr, smaller: ast.expr) -> bool:
        """Whether their quotient is a product of sizes."""
        a, b = sampled(larger, lookup), sampled(smaller, lookup)
        operator, parts = call_of(larger)
        if not a or not b or not all(b) or operator in _REMAINDERS:
            return False
        if (
            operator in ("Mul", "Mult")
            and set(b) == {1}
            and all(exceeds(x, smaller) for x in parts)
        ):
            return True
        return sizes.is_multiple(tuple(map(Fraction, a, b)))

    sign, (left, right) = _COMPARISONS.get(function, function), operands
    if sign in ("Lt", "LtE"):
        sign, left, right = sign.replace("L", "G"), right, left
    limits = set(sampled(right, lookup) or ())
    match sign, call_of(left):
        case "NotEq", (operator, [dividend, divisor]) if operator in _REMAINDERS and limits == {0}:
            return exceeds(divisor, dividend)
        case "NotEq", _:
            return exceeds(left, right) or exceeds(right, left)
        case "GtE", _ if len(limits) == 1:
            return limits == {2} and exceeds(left, ast.Constant(1))
        case "Gt" | "GtE", _:
            return exceeds(left, right)
    return False
