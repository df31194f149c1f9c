"""A program in no framework's words."""

from typing import NamedTuple

import numpy as np

FLOAT, INTEGER, BOOLEAN = "float", "integer", "boolean"
SIZINGS = ("example", "small", "large")
"""The sizes at which a program is tried. It is exported at the first."""


class Step(NamedTuple):
    """An operator and its result. Each of its `dims` holds an axis's size at every sizing."""

    name: str
    kind: str
    operands: tuple
    options: dict
    type: str | None
    """None for a write in place, which has no result."""
    dims: tuple

    @property
    def rank(self):
        return len(self.dims)

    def shape(self, sizing=0):
        return [dim[sizing] for dim in self.dims]

    def open_shape(self):
        return [fixed_size(dim) for dim in self.dims]

    def __str__(self):
        arguments = [*self.operands, *(f"{key}={x!r}" for key, x in self.options.items())]
        call = f"{self.kind}({', '.join(arguments)})"
        sizes = ", ".join(str(fixed_size(x) or "|".join(map(str, x))) for x in self.dims)
        return f"{self.name} = {call}  # {self.type}[{sizes}]" if self.type else call


def fixed(size):
    return (size,) * len(SIZINGS)


def fixed_size(dim):
    """The size of an axis, or None if it is open."""
    return dim[0] if len(set(dim)) == 1 else None


class Program(NamedTuple):
    seed: int
    steps: tuple
    outputs: tuple

    @property
    def inputs(self):
        return [step for step in self.steps if step.kind == "input"]

    def feed(self, sizing):
        return [self.array(step, sizing) for step in self.inputs]

    def array(self, step, sizing=0):
        """The elements of an input or a constant. Random floats have no more bits than bfloat16."""
        if "value" in step.options:
            return np.array(step.options["value"], np.float32 if step.type == FLOAT else np.int64)
        rng = np.random.default_rng([self.seed, sizing, *step.name.encode()])
        x = rng.normal(
            step.options.get("mean", 0), step.options.get("scale", 1), step.shape(sizing)
        )
        if step.type == FLOAT:
            return np.asarray(x.astype(np.float32).view(np.uint32) >> 16 << 16).view(np.float32)
        return np.asarray(x > 0 if step.type == BOOLEAN else (x * 4).astype(np.int64))

    def interpret(self, operators, inputs):
        """Applies a spelling's operators to its inputs, and returns the outputs."""
        values = {step.name: x for step, x in zip(self.inputs, inputs, strict=True)}
        for step in self.steps:
            if step.kind == "constant":
                values[step.name] = operators["constant"](self.array(step))
            elif step.kind != "input":
                operands = (values[name] for name in step.operands)
                values[step.name] = operators[step.kind](*operands, **step.options)
        return [values[name] for name in self.outputs]

    def pruned(self):
        """Without the steps that no output and no write needs."""
        needed, kept = set(self.outputs), []
        for step in reversed(self.steps):
            if step.name in needed or step.type is None:
                needed.update(step.operands)
                kept.append(step)
        return self._replace(steps=tuple(reversed(kept)))

    def __str__(self):
        return "\n".join([*map(str, self.steps), f"return {', '.join(self.outputs)}"])
