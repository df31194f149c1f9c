"""Sequences and optionals."""

from collections.abc import Sequence
from typing import Any

from moconv import ops
from moconv.graph import Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import cast, scalar, vector
from moconv.plugin import Body, Extractors
from moconv_onnx.files.tensors import element_type
from moconv_onnx.own_ops import Held
from moconv_onnx.sequences.kinds import Items, Listed, Parts, collected
from moconv_onnx.sequences.values import gathered, held, is_nothing, is_sequence, items_of, spread

extractor = Extractors()


def _from_front(position: Value, items: Items) -> Value:
    position = cast(scalar(position), types.i64)
    if position.tensor and position.array("the position") >= 0:
        return position
    return ops.Select(position < 0, position + items.length(), position)


@extractor("SequenceEmpty", since=11)
def empty(*, dtype: int = 1) -> Value:
    return held(Listed(element_type(dtype), []))


@extractor("SequenceConstruct", since=11)
def construct(first: Value, *others: Value) -> Value:
    return held(Listed(first.type, [first, *others]))


@extractor("SequenceLength", since=11)
def length(sequence: Value) -> Value:
    return items_of(sequence).length()


@extractor("SequenceAt", since=11)
def at(sequence: Value, position: Value) -> Value:
    items = items_of(sequence)
    return items.at(_from_front(position, items))


@extractor("SequenceInsert", since=11)
def insert(sequence: Value, item: Value, position: Value | None = None) -> Value:
    items = items_of(sequence)
    return held(items.inserted(item, None if position is None else _from_front(position, items)))


@extractor("SequenceErase", since=11)
def erase(sequence: Value, position: Value | None = None) -> Value:
    items = items_of(sequence)
    return held(items.erased(_from_front(constant(-1) if position is None else position, items)))


@extractor("SplitToSequence", since=11)
def split(x: Value, lengths: Value | None = None, *, axis: int = 0, keepdims: bool = True) -> Value:
    axis = normal_axis(axis, x.rank)
    if lengths is None:
        return held(Parts(x, constant(1), axis, keepdims))
    lengths = cast(lengths, types.i64)
    return held(
        Parts(x, ops.CumSum(vector(0, lengths), 0) if lengths.rank else lengths, axis, True)
    )


@extractor("ConcatFromSequence", since=11)
def join(sequence: Value, *, axis: int, new_axis: bool = False) -> Value:
    return items_of(sequence).joined(axis, new_axis)


@extractor("SequenceMap", since=17)
def map_(first: Value, *others: Value, body: Body) -> Sequence[Value]:
    def apply(position: Value, values: Sequence[Value]) -> list[Value]:
        own, captured = values[: 1 + len(others)], values[1 + len(others) :]
        return body(*(items_of(x).at(position) if is_sequence(x) else x for x in own), *captured)

    values = [first, *others, *body.captured]
    if listed := items_of(first).listed():
        rows = [apply(constant(position), values) for position in range(len(listed))]
        return [construct(*column) for column in zip(*rows, strict=True)]
    tensors, forms = spread(values)
    results = collected(
        items_of(first).length(), lambda at, kept: apply(at, gathered(kept, forms)), tensors
    )
    return list(map(held, results))


@extractor("Optional", since=15)
def optional(x: Value | None = None, *, type: Any = None) -> Value:
    return Held(element_type=types.f32, content=None) if x is None else x


@extractor("OptionalHasElement", since=15)
def has_element(x: Value | None = None) -> Value:
    return constant(x is not None and not is_nothing(x))


@extractor("OptionalGetElement", since=15)
def get_element(x: Value) -> Value:
    return x
