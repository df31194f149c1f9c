"""Arithmetic on sizes, which PyTorch records as Python's own operators."""

from collections.abc import Callable
from functools import reduce

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.lowerings.arithmetic import floor_divide, power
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
from moconv_torch.extractors.arithmetic import COMPARISONS, combined
from moconv_torch.extractors.conventions import Number, promoted
from moconv_torch.guards import GUARDED

extractor = Extractors(by_name=True)

_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "_operator.add": ops.Add, "_operator.sub": ops.Subtract, "_operator.mul": ops.Multiply,
    "_operator.truediv": ops.Divide, "_operator.floordiv": floor_divide, "_operator.pow": power,
    "_operator.mod": ops.FloorMod, "_operator.and_": ops.BitwiseAnd, "_operator.or_": ops.BitwiseOr,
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
    formula: Callable[[Value, Value], Value], a: Number, b: Number, node: SourceNode
) -> Value:
    return combined(formula, a, b, node)


@extractor.each(COMPARISONS, prefix="_operator.")
def compare(formula: Callable[[Value, Value], Value], a: Number, b: Number) -> Value:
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


@extractor(GUARDED)
def guarded(x: Value, checks: tuple[Value, ...]) -> Value:
    holds = reduce(ops.LogicalAnd, checks)
    if is_known_false(holds):
        raise ConversionError(
            "PyTorch has assumed other sizes. Export it at the ones that you need."
        )
    return require(x, holds)
