"""How a sequence passes for a value between extractors, and how it enters and leaves a body."""

from collections.abc import Sequence
from typing import TypeAlias

from moconv import ConversionError
from moconv.graph import Value
from moconv.lowerings import composites
from moconv_onnx.own_ops import Held
from moconv_onnx.sequences.kinds import Items

Forms: TypeAlias = Sequence[Items | None]
"""For each of some values, the sequence that it is."""


def held(items: Items) -> Value:
    return Held(element_type=items.type, content=items)


def _content(x: Value) -> Items | None:
    return x.producer.attributes["content"] if x.producer and x.producer.op is Held else None


def is_sequence(x: Value) -> bool:
    return _content(x) is not None


def is_nothing(x: Value) -> bool:
    return x.producer is not None and x.producer.op is Held and not is_sequence(x)


def items_of(x: Value) -> Items:
    if (items := _content(x)) is None:
        raise ConversionError(f"expected a sequence, not {x.describe()}")
    return items


def spread(values: Sequence[Value], may_change: bool = False) -> tuple[list[Value], Forms]:
    """The tensors that make up the values. A sequence that may change takes a fixed three."""
    forms = [items and (items.packed() if may_change else items) for items in map(_content, values)]
    return composites.spread(values, forms), forms


def gathered(tensors: Sequence[Value], forms: Forms) -> list[Value]:
    """Undoes `spread`."""
    return composites.gathered(tensors, forms, held)


def either(first: Forms, second: Forms) -> Forms:
    """Forms for values that may be the first or the second."""
    if [form is None for form in first] != [form is None for form in second]:
        raise ConversionError("its results differ in number, or in which of them are sequences")
    return [
        a and b and a.packed().with_rank(b.packed().rank)
        for a, b in zip(first, second, strict=True)
    ]
