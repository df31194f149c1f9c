"""A program while it is being drawn."""

from math import prod
from random import Random

from tests.support.random_graphs.program import FLOAT, SIZINGS, Step, fixed, fixed_size

MOST_ELEMENTS, MOST_AXES = 150_000, 5


class Misfit(Exception):
    """The operator that was drawn does not suit the values at hand."""


def need(condition):
    if not condition:
        raise Misfit


def per_sizing(rule, *dims):
    """The dim that a rule for sizes makes of others."""
    return tuple(map(rule, *dims))


def broadcast(*steps):
    """The dims of an elementwise result, or None. Only a fixed 1 stretches."""
    rank, dims = max(step.rank for step in steps), []
    for axis in range(-rank, 0):
        sizes = {step.dims[axis] for step in steps if step.rank >= -axis} - {fixed(1)}
        if len(sizes) > 1:
            return None
        dims.append(sizes.pop() if sizes else fixed(1))
    return dims


class Draft(Random):
    def __init__(self, seed, channels_last):
        super().__init__(seed)
        self.channels_last = channels_last
        self.steps = []

    def add(self, kind, *operands, type="", dims=None, **options):
        """By default, the result has the first operand's type and the broadcast dims."""
        need((dims := broadcast(*operands) if dims is None else dims) is not None)
        names, type = tuple(x.name for x in operands), operands[0].type if type == "" else type
        step = Step(f"v{len(self.steps)}", kind, names, options, type, tuple(dims))
        need(step.rank <= MOST_AXES)
        need(all(0 < prod(step.shape(at)) <= MOST_ELEMENTS for at in range(len(SIZINGS))))
        # An export would take an open size that is 1 in the example for a fixed one.
        need(all(min(dim) > 0 and (dim[0] > 1 or fixed_size(dim)) for dim in dims))
        self.steps.append(step)
        return step

    def weights(self, *shape, type=FLOAT, **distribution):
        return self.add("constant", type=type, dims=list(map(fixed, shape)), **distribution)

    def number(self, value, type=FLOAT):
        return self.add("constant", type=type, dims=(), value=value)

    def chance(self, probability):
        return self.random() < probability

    def pick(self, *types, ranks=range(1, MOST_AXES + 1), where=lambda step: True):
        """A value of these types, or of any. Mostly it is the latest, so that chains form."""
        fitting = [
            step
            for step in self.steps
            if step.type and step.kind != "constant" and step.rank in ranks
            if (not types or step.type in types) and where(step)
        ]
        need(fitting)
        return fitting[-1] if self.chance(0.6) else self.choice(fitting)

    def axis(self, x, where=lambda dim: True):
        need(axes := [axis for axis, dim in enumerate(x.dims) if where(dim)])
        return self.choice(axes)

    def channel_axis(self, x):
        return x.rank - 1 if self.channels_last else 1

    def spatial_dims(self, x):
        return x.dims[1:-1] if self.channels_last else x.dims[2:]

    def channels(self, x):
        need(count := fixed_size(x.dims[self.channel_axis(x)]))
        return count

    def image_dims(self, batch, channels, spatial):
        if self.channels_last:
            return [batch, *spatial, fixed(channels)]
        return [batch, fixed(channels), *spatial]
