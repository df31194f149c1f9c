"""Values and the nodes that produce them. Neither changes its meaning once it is built."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from moconv.errors import ConversionError, UnknownRankError
from moconv.graph.dims import Dim, Dims, Shape, any_integer, format_shape, may_equal
from moconv.graph.tensor import Tensor
from moconv.graph.types import Array, ElementType, Ints, f32, type_of

if TYPE_CHECKING:
    from moconv.graph.op import Declaration, Op

Operand: TypeAlias = "Value | float | Sequence[float] | Array"

KNOWN_LIMIT = 64
"""The most elements that a value may have for inference to follow them."""


@cache
def _standard_op(name: str) -> Op:
    """The ops are declared in terms of `Value`, so this module can import them only when used."""
    op: Op = getattr(import_module("moconv.ops"), name)
    return op


def _binary(name: str) -> Callable[[Value, Operand], Value]:
    return lambda self, other: _standard_op(name)(self, other)


def _reflected(name: str) -> Callable[[Value, Operand], Value]:
    return lambda self, other: _standard_op(name)(other, self)


class Value:
    """A tensor in a graph: a node's output, a constant (it has a `tensor`), or else an input.

    `known` holds the elements of a small value as they are at the declared input shapes, with a
    `Range` for each that is not known. That does not make the value a constant: it may be another
    once the IR is reshaped.
    """

    __slots__ = ("known", "name", "producer", "shape", "tensor", "type")
    __array_ufunc__ = None  # makes `array * value` come here rather than to numpy

    def __init__(
        self,
        type: ElementType,
        shape: Shape,
        name: str = "",
        producer: Node | None = None,
        known: Array | None = None,
    ) -> None:
        self.type = type
        self.shape = shape
        self.name = name
        self.producer = producer
        self.known = known
        self.tensor: Tensor | None = None

    @property
    def dims(self) -> Dims:
        """The shape, for code that cannot go on without the rank."""
        if self.shape is None:
            raise UnknownRankError
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.dims)

    def elements(self) -> list[Dim]:
        """What inference knows of each element of an integer scalar or vector, such as a shape."""
        if not self.type.is_integer or self.rank > 1:
            raise ConversionError(f"expected a vector of integers, not {self.describe()}")
        if self.known is not None:
            elements: list[Dim] = self.known.ravel().tolist()
            return elements
        length = self.dims[0] if self.dims else 1
        if not isinstance(length, int):
            raise UnknownRankError
        if length > KNOWN_LIMIT:
            raise ConversionError(f"expected at most {KNOWN_LIMIT} sizes or axes, not {length}")
        return [any_integer() for _ in range(length)]

    def array(self, what: str) -> Array:
        """The elements of a value that has to be a constant. `what` names it in the error."""
        if self.tensor is None:
            raise ConversionError(f"{what} must be constant, but the model computes it as it runs")
        return self.tensor.read() if self.known is None else self.known

    def ints(self, what: str) -> Ints:
        return tuple(map(int, self.array(what).ravel().tolist()))

    def may_equal(self, other: Value) -> bool:
        """Whether the two have one type, and shapes that can be the same."""
        if self.type is not other.type or self.shape is None or other.shape is None:
            return self.type is other.type
        return self.rank == other.rank and all(map(may_equal, self.shape, other.shape))

    def describe(self) -> str:
        return f"{self.type}{format_shape(self.shape)}"

    def __repr__(self) -> str:
        return f"<Value {self.name!r} {self.describe()}>"

    def __bool__(self) -> bool:
        raise TypeError("a Value has no truth value; test it with `is None`")

    __add__, __radd__ = _binary("Add"), _reflected("Add")
    __sub__, __rsub__ = _binary("Subtract"), _reflected("Subtract")
    __mul__, __rmul__ = _binary("Multiply"), _reflected("Multiply")
    __truediv__, __rtruediv__ = _binary("Divide"), _reflected("Divide")
    __mod__, __pow__, __matmul__ = _binary("FloorMod"), _binary("Power"), _binary("MatMul")
    __lt__, __le__ = _binary("Less"), _binary("LessEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterEqual")
    __and__, __or__ = _binary("LogicalAnd"), _binary("LogicalOr")

    def __neg__(self) -> Value:
        return _standard_op("Negative")(self)

    def __invert__(self) -> Value:
        return _standard_op("LogicalNot")(self)


class Node:
    """One use of an op. `origin` names the source node that it was made for."""

    __slots__ = ("attributes", "inputs", "op", "origin", "outputs")

    def __init__(
        self,
        op: Declaration,
        inputs: Sequence[Value],
        attributes: dict[str, Any],
        origin: str | None = None,
    ) -> None:
        self.op = op
        self.inputs = inputs
        self.attributes = attributes
        self.origin = origin
        self.outputs: Sequence[Value] = ()

    def __repr__(self) -> str:
        return f"node {self.origin!r} ({self.op.name})"


def constant(
    data: Tensor | Array | float | Sequence[Any], type: ElementType | None = None
) -> Value:
    """A constant. Python's numbers become i64 or f32 unless `type` says otherwise."""
    if not isinstance(data, Tensor):
        data = _tensor_of(data, type)
    value = Value(data.type, data.shape)
    value.tensor = data
    if data.nbytes * 8 <= KNOWN_LIMIT * data.type.bits and data.type.numpy is not None:
        value.known = data.read()
    return value


def _tensor_of(data: Array | float | Sequence[Any], type: ElementType | None) -> Tensor:
    array = np.asarray(data)
    if type is None:
        if array.dtype.kind != "f" or isinstance(data, np.ndarray):
            return Tensor(type_of(array), array.shape, array.tobytes())
        if not array.size:  # an empty list of sizes or axes
            return Tensor.of(array.astype(np.int64))
        type = f32
    if type.bits < 8:
        bits = np.unpackbits(array.astype(np.uint8).reshape(-1, 1), 1, type.bits, "little")
        return Tensor(type, array.shape, np.packbits(bits, bitorder="little").tobytes())
    if type.numpy is None:  # bfloat16 is the upper half of a float32, rounded to even
        bits = array.astype(np.float32).view(np.uint32)
        halves = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
        return Tensor(type, array.shape, halves.astype("<u2").tobytes())
    with np.errstate(over="ignore", invalid="ignore"):
        return Tensor(type, array.shape, array.astype(type.numpy).tobytes())


def claim(values: Sequence[Value], origin: str | None) -> None:
    """Record the origin of the newly built nodes behind these values."""
    pending = list(values)
    while pending:
        node = pending.pop().producer
        if node is not None and node.origin is None:
            node.origin = origin or ""
            pending += node.inputs
