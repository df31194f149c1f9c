"""Settles an If whose branches differ in rank, where only one of them fits what reads it.

A scripted `squeeze` of an open size is exported so. The model then checks that it takes that side.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, constant, types
from moconv.source.ordering import Step

_MOST_CHOICES = 4


class RankChoices:
    """Follows one attempt to extract a graph. An If goes by the names of its outputs."""

    def __init__(self, sides: Mapping[tuple[str, ...], bool]) -> None:
        self.sides = sides
        self._causes: dict[str, tuple[str, ...]] = {}
        """For a tensor of unknown rank, the If that has made it so."""
        self.suspect: tuple[str, ...] = ()
        """The same for what the current step reads."""

    def before(self, step: Step, inputs: list[Value | None]) -> list[Value | None]:
        """The step's inputs, with a constant for the condition if its side is chosen."""
        if self._causes:
            read = (*step.node.inputs, *step.captures)
            self.suspect = next((self._causes[x] for x in read if x in self._causes), ())
        if self.sides and (side := self.sides.get(tuple(step.node.outputs))) is not None:
            return [constant(np.array(side)), *inputs[1:]]
        return inputs

    def after(self, step: Step, inputs: list[Value | None], scope: dict[str, Value]) -> None:
        if not step.bodies and not self.suspect:
            return
        names, condition = tuple(step.node.outputs), inputs[0] if inputs else None
        is_choice = condition is not None and condition.type is types.boolean
        for name in filter(scope.__contains__, names):
            y = scope[name]
            if condition is not None and names in self.sides:
                scope[name] = ops.Require(y, condition if self.sides[names] else ~condition)
            elif y.shape is None and self.suspect:
                self._causes[name] = self.suspect
            elif y.shape is None and is_choice and y.producer and y.producer.op is ops.If:
                self._causes[name] = names


def with_fitting_ranks(
    attempt: Callable[[RankChoices], list[Value]], sides: Mapping[tuple[str, ...], bool]
) -> list[Value]:
    """The attempt's outputs. Where it fails for want of a rank, both sides are tried."""
    choices = RankChoices(sides)
    try:
        return attempt(choices)
    except ConversionError:
        if not choices.suspect or len(sides) >= _MOST_CHOICES:
            raise
        fitting = []
        for side in (True, False):
            with suppress(ConversionError):
                fitting.append(with_fitting_ranks(attempt, {**sides, choices.suspect: side}))
        if len(fitting) != 1:
            raise
        return fitting[0]
