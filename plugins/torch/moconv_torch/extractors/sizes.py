"""Arithmetic on sizes, which PyTorch records as Python's own operators."""

from collections.abc import Callable, Sequence
from functools import reduce

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.lowerings.arithmetic import floor_divide, power
from moconv.lowerings.basics import cast, element_count, require, scalar, shape_of, size
from moconv.lowerings.control import conditional
from moconv.plugin import Body, Extractors
from moconv_torch.extractors.arithmetic import COMPARISONS, combined
from moconv_torch.extractors.conventions import Sizes, promoted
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
    "torch._sym_sqrt": lambda x: ops.Sqrt(cast(x, types.f64)),
}  # fmt: skip


def _add_binary(operator: str, apply: Callable[[Value, Value], Value]) -> None:
    extractor(operator)(lambda a, b, node: combined(apply, a, b, node))


def _add_comparison(name: str, apply: Callable[[Value, Value], Value]) -> None:
    extractor(f"_operator.{name}")(lambda a, b: apply(*promoted(a, b)))


def _add_unary(operator: str, apply: Callable[[Value], Value]) -> None:
    @extractor(operator)
    def unary(a: Value | None = None, x: Value | None = None) -> Value:
        """Python's functions name their argument either way."""
        if (operand := x if a is None else a) is None:
            raise ConversionError("its argument is missing")
        return apply(operand)


for _operator, _binary in _BINARY.items():
    _add_binary(_operator, _binary)
for _operator, _binary in COMPARISONS.items():
    _add_comparison(_operator, _binary)
for _operator, _unary in _UNARY.items():
    _add_unary(_operator, _unary)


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
    if holds.known is not None and holds.known.dtype == bool and not holds.known:
        raise ConversionError(
            "PyTorch has assumed other sizes. Export it at the ones that you need."
        )
    return require(x, holds)


@extractor("higher_order.cond")
def cond(
    argument_0: Value, argument_1: Body, argument_2: Body, argument_3: Sizes = ()
) -> Sequence[Value]:
    operands = [x if isinstance(x, Value) else constant(x) for x in argument_3]
    return conditional(argument_0, operands, argument_1, argument_2)
