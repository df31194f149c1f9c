"""How an uneven list passes for a value between extractors, and how it enters and leaves a body."""

from collections.abc import Sequence
from typing import TypeAlias

from moconv.graph import Value
from moconv.lowerings import composites
from moconv.plugin import Body
from moconv_tf.own_ops import UnevenList
from moconv_tf.uneven.padded import Padded

Forms: TypeAlias = Sequence[Padded | None]
"""For each of some values, the uneven list that it is."""


def held(padded: Padded) -> Value:
    return UnevenList(element_type=padded.items.type, content=padded)


def padded_of(x: Value) -> Padded | None:
    return x.producer.attributes["content"] if x.producer and x.producer.op is UnevenList else None


def spread(values: Sequence[Value]) -> tuple[list[Value], Forms]:
    """The tensors that make up the values."""
    forms = [padded_of(x) for x in values]
    return composites.spread(values, forms), forms


def gathered(tensors: Sequence[Value], forms: Forms) -> list[Value]:
    """Undoes `spread`."""
    return composites.gathered(tensors, forms, held)


class SpreadBody:
    """A loop's body or condition that takes and gives only tensors."""

    def __init__(self, body: Body, carried: Forms) -> None:
        self.captured, captured = spread(body.captured)
        self._body = body
        self._forms = [*carried, *captured]

    def __call__(self, *tensors: Value) -> list[Value]:
        return spread(self._body(*gathered(tensors, self._forms)))[0]
