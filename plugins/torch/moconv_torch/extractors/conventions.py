"""What ATen's signatures have in common. A number that is computed is a Value."""

from collections.abc import Sequence
from typing import TypeAlias

from moconv import ConversionError
from moconv.graph import ElementType, Ints, Value, constant, types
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
        raise ConversionError("it is in training mode. Call .eval() before exporting.")


def typed(x: Number, type: ElementType) -> Value:
    return cast(x, type) if isinstance(x, Value) else constant(x, type)


def promoted(*operands: Number) -> list[Value]:
    """In one type: a float over an integer, and among those a tensor's over a scalar's."""

    def precedence(x: Number) -> tuple[bool, bool, int, ElementType]:
        if not isinstance(x, Value):
            return isinstance(x, float), False, 0, types.f32 if isinstance(x, float) else types.i64
        type = types.i32 if x.type is types.boolean else x.type
        return type.is_float, x.shape != (), type.bits, type

    type = max(map(precedence, operands), key=lambda key: key[:3])[3]
    type = type if type.is_float or type.bits >= 32 else types.i32
    return [typed(x, type) for x in operands]


def axes_of(x: Value, dim: Axes) -> list[int]:
    """None at all means every one."""
    return [dim] if isinstance(dim, int) else list(dim or range(x.rank))


def for_each_axis(numbers: Sequence[int], count: int) -> Ints:
    return tuple(numbers) * count if len(numbers) == 1 else tuple(numbers)
