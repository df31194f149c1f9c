"""Arithmetic on sizes, which PyTorch records as Python's own operators."""

from collections.abc import Callable
from functools import reduce

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.lowerings.accurate import floor_quotient, remainder
from moconv.lowerings.arithmetic import power
from moconv.lowerings.basics import (
    cast,
    element_count,
    is_known_false,
    require,
    scalar,
    shape_of,
    size,
)
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.assumptions import LARGEST_SIZE
from moconv_torch.extractors.arithmetic import COMPARISONS, combined
from moconv_torch.extractors.conventions import Number, promoted, typed
from moconv_torch.guards import GUARDED

extractor = Extractors(by_name=True)

_SAFE_PRODUCT = 0.99 * LARGEST_SIZE  # its estimate may be computed in bfloat16
_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "_operator.add": ops.Add, "_operator.sub": ops.Subtract, "_operator.mul": ops.Multiply,
    "_operator.truediv": ops.Divide, "_operator.floordiv": floor_quotient, "_operator.pow": power,
    "_operator.mod": remainder, "_operator.and_": ops.BitwiseAnd, "_operator.or_": ops.BitwiseOr,
    "torch.sym_max": ops.Maximum, "torch.sym_min": ops.Minimum,
}  # fmt: skip
_UNARY: dict[str, Callable[[Value], Value]] = {
    "_operator.neg": ops.Negative, "_operator.pos": lambda x: x, "math.ceil": ops.Ceiling,
    "math.floor": ops.Floor, "math.trunc": lambda x: x, "torch.sym_float": lambda x: x,
    "torch.sym_int": lambda x: x, "torch.sym_not": ops.LogicalNot,
    "_operator.abs": ops.Abs, "builtins.round": ops.Round,
    "torch._sym_sqrt": lambda x: ops.Sqrt(cast(x, types.f64)),
}  # fmt: skip


@extractor.each(_BINARY)
def binary(
    formula: Callable[[Value, Value], Value],
    a: Number,
    b: Number,
    node: SourceNode,
    may_overflow: bool = False,
) -> Value:
    """A product that may pass 32 bits is checked, since the runtime would cut it to those."""
    y = combined(formula, a, b, node)
    if not may_overflow:
        return y
    fits = ops.Abs(formula(typed(a, types.f32), typed(b, types.f32))) < _SAFE_PRODUCT
    if is_known_false(fits):
        raise ConversionError("it multiplies sizes to a number beyond 32 bits")
    return require(y, fits)


@extractor.each(COMPARISONS, prefix="_operator.")
def compare(formula: Callable[[Value, Value], Value], a: Number, b: Number) -> Value:
    """An export writes 2**63 - 1 for "no bound", which the runtime can hold only as a float."""
    a, b = (float(x) if isinstance(x, int) and abs(x) > LARGEST_SIZE else x for x in (a, b))
    return formula(*promoted(a, b))


@extractor.each(_UNARY)
def unary(
    formula: Callable[[Value], Value], a: Value | None = None, x: Value | None = None
) -> Value:
    """Python's functions name their argument either way."""
    if (operand := x if a is None else a) is None:
        raise ConversionError("its argument is missing")
    return formula(operand)


@extractor("aten.sym_size")
def sym_size(x: Value, dim: int) -> Value:
    return size(x, dim)


@extractor("aten.sym_numel")
def sym_numel(x: Value) -> Value:
    return element_count(shape_of(x))


@extractor("aten.item", "aten._local_scalar_dense")
def item(x: Value) -> Value:
    return scalar(x)


@extractor(GUARDED, internal=True)
def guarded(x: Value, checks: tuple[Value, ...]) -> Value:
    holds = reduce(ops.LogicalAnd, checks)
    if is_known_false(holds):
        raise ConversionError(
            "PyTorch has assumed other sizes",
            advice="Trace it with an example of the sizes that you need.",
        )
    y = require(x, holds)
    if holds.known is None:
        y.known = None  # or a writer would take a known result for a constant, and lose the check
    return y
