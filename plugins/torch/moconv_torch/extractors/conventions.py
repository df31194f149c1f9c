"""What ATen's signatures have in common. A number that is computed is a Value."""

from collections.abc import Sequence
from math import nan
from typing import TypeAlias

from moconv import ConversionError, ops
from moconv.graph import ElementType, Ints, Op, Value, constant, types
from moconv.lowerings.basics import cast
from moconv.source import SourceNode

Size: TypeAlias = Value | int
Sizes: TypeAlias = tuple[Value | int, ...]
Number: TypeAlias = Value | int | float
Axes: TypeAlias = int | Ints


def result_type(node: SourceNode) -> ElementType:
    if not node.types or node.types[0] is None:
        raise ConversionError("the type of its result is not supported")
    return node.types[0]


def refuse_training(is_training: bool) -> None:
    if is_training:
        raise ConversionError("it is in training mode", advice="Call .eval() on the module first.")


def typed(x: Number, type: ElementType) -> Value:
    return cast(x, type) if isinstance(x, Value) else constant(x, type)


def promoted(*operands: Number) -> list[Value]:
    """In PyTorch's common type, to which a scalar wraps, and then in at least 32 bits."""
    type = _common_type(operands)
    wide = type if type.is_float or type.bits >= 32 else types.i32
    values = (typed(x, types.i32 if type is types.boolean else type) for x in operands)
    return [cast(x, wide) for x in values]


def _common_type(operands: Sequence[Number]) -> ElementType:
    """A float's over an integer's, and among those a tensor's over a scalar's."""

    def own_type(x: Number) -> ElementType:
        return x.type if isinstance(x, Value) else types.f32 if isinstance(x, float) else types.i64

    def precedence(x: Number) -> tuple[bool, bool, bool, bool]:
        type, is_value = own_type(x), isinstance(x, Value)
        return type.is_float, type.is_integer, not is_scalar(x), is_value

    leading = max(map(precedence, operands))
    rivals = {own_type(x) for x in operands if precedence(x) == leading}
    if rivals in ({types.u8, types.i8}, {types.f16, types.bf16}):
        return types.i16 if types.u8 in rivals else types.f32
    return max(rivals, key=lambda type: type.bits)


def is_scalar(x: Number) -> bool:
    return not isinstance(x, Value) or x.shape == ()


def axes_of(x: Value, dim: Axes) -> list[int]:
    """None at all means every one."""
    return [dim] if isinstance(dim, int) else list(dim or range(x.rank))


def for_each_axis(numbers: Sequence[int], count: int) -> Ints:
    return tuple(numbers) * count if len(numbers) == 1 else tuple(numbers)


def reduced(op: Op, x: Value, dim: Axes = (), keepdim: bool = False) -> Value:
    if not x.rank:
        return x
    y = op(x, axes := axes_of(x, dim), keep_dims=keepdim)
    is_mean_of_nothing = op is ops.ReduceMean and any(x.dims[axis] == 0 for axis in axes)
    return y * nan if is_mean_of_nothing else y


def as_numbers(x: Value) -> Value:
    return cast(x, types.i32) if x.type is types.boolean else x
