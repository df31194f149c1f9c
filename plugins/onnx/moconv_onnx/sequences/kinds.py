"""The ways to hold a sequence, from the cheapest to the most general."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from moconv import ConversionError, ops
from moconv.graph import ElementType, Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import (
    arange,
    concat,
    element_count,
    full,
    move_axis,
    shape_of,
    size,
    slice_axis,
    stack,
    vector,
)
from moconv.lowerings.loops import Step, loop, trace_loop


class Items(ABC):
    """Positions count from the front."""

    type: ElementType

    @abstractmethod
    def length(self) -> Value: ...

    @abstractmethod
    def at(self, position: Value) -> Value: ...

    @abstractmethod
    def tensors(self) -> Sequence[Value]:
        """What a body needs in order to read the sequence."""

    @abstractmethod
    def made_of(self, tensors: Sequence[Value]) -> "Items":
        """The same sequence inside a body."""

    def listed(self) -> list[Value] | None:
        """The items, if their number is known."""
        return None

    def packed(self) -> "Packed":
        (result,) = collected(
            self.length(), lambda at, kept: [self.made_of(kept).at(at)], self.tensors()
        )
        return result

    def inserted(self, item: Value, position: Value | None) -> "Items":
        items = self.listed()
        if items is None or (position is not None and not position.tensor):
            return self.packed().inserted(item, position)
        items.insert(len(items) if position is None else _index(position, len(items) + 1), item)
        return Listed(item.type, items)

    def erased(self, position: Value) -> "Items":
        if (items := self.listed()) is None or not position.tensor:
            return self.packed().erased(position)
        del items[_index(position, len(items))]
        return Listed(self.type, items)

    def joined(self, axis: int, is_new: bool) -> Value:
        if not (items := self.listed()):
            return self.packed().joined(axis, is_new)
        return (stack if is_new else concat)(items, axis)


def _index(position: Value, count: int) -> int:
    (index,) = position.ints("the position")
    if not 0 <= index < count:
        raise ConversionError("the position is outside the sequence")
    return index


class Listed(Items):
    def __init__(self, type: ElementType, items: Sequence[Value]) -> None:
        self.type = type
        self._items = items

    def length(self) -> Value:
        return constant(len(self._items))

    def at(self, position: Value) -> Value:
        if position.tensor:
            return self._items[_index(position, len(self._items))]
        return self.packed().at(position)

    def tensors(self) -> Sequence[Value]:
        return self._items

    def made_of(self, tensors: Sequence[Value]) -> Items:
        return Listed(self.type, tensors)

    def listed(self) -> list[Value]:
        return list(self._items)

    def packed(self) -> "Packed":
        result = Packed(constant([0], self.type), constant([1]), constant([0]), None)
        for item in self._items:
            result = result.inserted(item, None)
        return result


class Parts(Items):
    """A tensor cut along an axis. `bounds` lists the cuts and both ends, or is a part's length."""

    def __init__(self, x: Value, bounds: Value, axis: int, keeps_axis: bool) -> None:
        self.type = x.type
        self._x, self._bounds, self._axis, self._keeps_axis = x, bounds, axis, keeps_axis

    def length(self) -> Value:
        bounds = self._bounds
        return (
            (size(bounds, 0) - 1)
            if bounds.rank
            else (size(self._x, self._axis) + bounds - 1) / bounds
        )

    def at(self, position: Value) -> Value:
        if not self._keeps_axis:
            return ops.Gather(self._x, position, self._axis)
        start, stop = (
            ops.Gather(self._bounds, at, 0) if self._bounds.rank else at * self._bounds
            for at in (position, position + 1)
        )
        return slice_axis(self._x, self._axis, start, stop)

    def tensors(self) -> Sequence[Value]:
        return self._x, self._bounds

    def made_of(self, tensors: Sequence[Value]) -> Items:
        x, bounds = tensors
        return Parts(x, bounds, self._axis, self._keeps_axis)

    def listed(self) -> list[Value] | None:
        if not self._bounds.rank or not isinstance(count := self._bounds.dims[0], int):
            return None
        return [self.at(constant(position)) for position in range(count - 1)]


class Packed(Items):
    """Items of one rank and any shapes, for a sequence that changes as the model runs.

    Item i is data[ends[i] : ends[i + 1]]. Each vector begins with a spare element, so that none is
    ever empty. The rank is None until the first item is seen.
    """

    def __init__(self, data: Value, ends: Value, shapes: Value, rank: int | None) -> None:
        self.type = data.type
        self._data, self._ends, self._shapes, self.rank = data, ends, shapes, rank

    def length(self) -> Value:
        return size(self._ends, 0) - 1

    def at(self, position: Value) -> Value:
        start, stop = (ops.Gather(self._ends, at, 0) for at in (position, position + 1))
        return ops.Reshape(slice_axis(self._data, 0, start, stop), self._shape_at(position))

    def _shape_at(self, position: Value) -> Value:
        if self.rank is None:
            raise ConversionError("it reads a sequence before anything is put into it")
        if not self.rank:
            return vector()
        return ops.Gather(self._shapes, position * self.rank + list(range(1, self.rank + 1)), 0)

    def tensors(self) -> Sequence[Value]:
        return self._data, self._ends, self._shapes

    def made_of(self, tensors: Sequence[Value]) -> "Packed":
        data, ends, shapes = tensors
        return Packed(data, ends, shapes, self.rank)

    def packed(self) -> "Packed":
        return self

    def with_rank(self, rank: int | None) -> "Packed":
        if None not in (rank, self.rank) and rank != self.rank:
            raise ConversionError("a sequence that changes must hold tensors of one rank")
        return Packed(self._data, self._ends, self._shapes, self.rank if rank is None else rank)

    def inserted(self, item: Value, position: Value | None) -> "Packed":
        new, count = ops.Reshape(item, [-1]), element_count(shape_of(item))
        if position is None:
            data = concat([self._data, new], 0)
            tensors = data, vector(self._ends, size(data, 0)), vector(self._shapes, shape_of(item))
        else:
            start, at = ops.Gather(self._ends, position, 0), position * item.rank + 1
            tensors = (
                concat(
                    [slice_axis(self._data, 0, 0, start), new, slice_axis(self._data, 0, start)], 0
                ),
                vector(
                    slice_axis(self._ends, 0, 0, position + 1),
                    slice_axis(self._ends, 0, position) + count,
                ),
                vector(
                    slice_axis(self._shapes, 0, 0, at),
                    shape_of(item),
                    slice_axis(self._shapes, 0, at),
                ),
            )
        return self.made_of(tensors).with_rank(item.rank)

    def erased(self, position: Value) -> "Packed":
        start, stop = (ops.Gather(self._ends, at, 0) for at in (position, position + 1))
        rank = len(self._shape_at(position).elements())
        at = position * rank + 1
        data = concat([slice_axis(self._data, 0, 0, start), slice_axis(self._data, 0, stop)], 0)
        later = slice_axis(self._ends, 0, position + 1) - (stop - start)
        shapes = vector(slice_axis(self._shapes, 0, 0, at), slice_axis(self._shapes, 0, at + rank))
        return self.made_of([data, vector(slice_axis(self._ends, 0, 0, position), later), shapes])

    def joined(self, axis: int, is_new: bool) -> Value:
        data, shape = slice_axis(self._data, 0, 1), self._shape_at(constant(0))
        if is_new:
            return move_axis(ops.Reshape(data, vector(self.length(), shape)), 0, axis)
        axis = normal_axis(axis, rank := len(shape.elements()))
        before, after = slice_axis(shape, 0, 0, axis), slice_axis(shape, 0, axis + 1)
        if not axis:
            return ops.Reshape(data, vector(-1, after))
        # Take the data as rows, and find for each cell of the new axis the item that it lies in.
        widths = slice_axis(self._shapes, 0, 1 + axis, step=rank)
        starts, total = ops.CumSum(widths, 0, exclusive=True), ops.ReduceSum(widths, [0])
        marks = ops.ScatterElementsUpdate(
            full(vector(total + 1), 0, types.i64), starts, full(shape_of(starts), 1, types.i64), 0,
            reduction="sum",
        )  # fmt: skip
        item = slice_axis(ops.CumSum(marks, 0), 0, 0, -1) - 1
        start, width, planes = (
            ops.Gather(starts, item, 0),
            ops.Gather(widths, item, 0),
            element_count(before),
        )
        rows = start * (planes - 1) + arange(total) + ops.Unsqueeze(arange(planes), [1]) * width
        gathered = ops.Gather(
            ops.Reshape(data, vector(planes * total, element_count(after))), rows, 0
        )
        return ops.Reshape(gathered, vector(before, total, after))


def collected(
    count: Value,
    make: Callable[[Value, Sequence[Value]], Sequence[Value]],
    operands: Sequence[Value],
) -> list[Packed]:
    """Sequences of the results that `make` gives for each position and the operands."""
    samples = make(Value(types.i64, ()), operands)
    empty = [Listed(x.type, []).packed().with_rank(x.rank) for x in samples]

    def unpacked(tensors: Sequence[Value]) -> list[Packed]:
        return [form.made_of(tensors[3 * at : 3 * at + 3]) for at, form in enumerate(empty)]

    def step(number: Value, carried: Sequence[Value], kept: Sequence[Value]) -> Step:
        pairs = zip(unpacked(carried), make(number, kept), strict=True)
        return Step([x for items, item in pairs for x in items.inserted(item, None).tensors()])

    initial = [x for items in empty for x in items.tensors()]
    return unpacked(loop(trace_loop(step, initial, operands), initial, operands, count)[0])
