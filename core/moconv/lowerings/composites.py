"""Sequences and lists, which the graph has no type for, as the tensors that make them up.

Between extractors one passes for a value: the output of a plugin's placeholder op. At a body's edge
it is spread into its tensors.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, Protocol, TypeVar

from moconv.graph import Value


class Composite(Protocol):
    """Something that is made of several tensors."""

    def tensors(self) -> Sequence[Value]:
        """What a body needs in order to read it."""

    def made_of(self, tensors: Sequence[Value]) -> Any:
        """The same on the other side of a body's edge, from the stand-ins for its tensors."""


Form = TypeVar("Form", bound=Composite)
"""A plugin's own kind of composite."""


def spread(values: Sequence[Value], forms: Sequence[Composite | None]) -> list[Value]:
    """The tensors that make up the values. Each has a form: its composite, or None if plain."""
    groups = (form.tensors() if form else [x] for x, form in zip(values, forms, strict=True))
    return [tensor for group in groups for tensor in group]


def gathered(
    tensors: Sequence[Value], forms: Sequence[Form | None], held: Callable[[Form], Value]
) -> list[Value]:
    """Undoes `spread`. `held` makes a composite's placeholder."""
    rest = iter(tensors)
    return [
        held(form.made_of(list(islice(rest, len(form.tensors()))))) if form else next(rest)
        for form in forms
    ]
