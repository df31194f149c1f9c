"""Tells a wrong result from one that amplifies rounding.

A comparison of floats or an argmax may flip at the least change. So where a result differs, the
framework runs the program again with noise of the size of rounding after each step. A difference
counts only if that noise does not move the framework's own result about as far.
"""

from math import prod
from random import Random

import numpy as np

from tests.support.random_graphs.motifs import ACTIVATIONS
from tests.support.random_graphs.program import FLOAT, Step

NOISE = {"f32": 2**-19, "bf16": 2**-7}
NOISY_RUNS = 8, 32
"""The more are made only if the fewer leave a difference. Among thousands of elements, a few get
too little noise by chance."""
_TOLERANCE = {"f32": 2e-4, "bf16": 0.05}
_APPROXIMATION = 2**-20  # how far runtimes' polynomials for sigmoid and its kin are off
_MARGIN = 3
_SUMMING = ("sum", "mean", "instance_norm")
_PRODUCTS = ("convolution", "transposed_convolution", "matmul")
_ROUNDING = {
    *ACTIVATIONS, "input", "add", "sub", "mul", "div", "sqrt", "cast", "convolution", "matmul",
    "transposed_convolution", "average_pool", "resize", "batch_norm", "layer_norm", "instance_norm",
    "softmax", "log_softmax", "cumsum", "sum", "mean",
} - {"abs", "neg", "relu", "relu6"}  # fmt: skip


def with_noise(program, amount, run):
    """Each float that is rounded moves by up to this share of itself, and a little near 0.

    Runs go in pairs of opposite signs, so that one of the two breaks a tie the other way.
    """
    rng, sign, steps = Random(run // 2), (-1) ** run, []

    def add(kind, *operands, **options):
        steps.append(Step(f"noise{len(steps)}", kind, operands, options, FLOAT, ()))
        return steps[-1].name

    def number(value):
        return add("constant", value=value)

    def wave(x, rank):
        """Numbers between -1 and 1 that differ from place to place, even where the floats tie."""
        phase = add("add", add("abs", x), number(1.0))
        for axis in range(rank):
            phase = add("cumsum", phase, axis=axis)
        return add("sin", add("mul", phase, number(sign * rng.uniform(10, 100))))

    def moved(x, step):
        """x with noise, where it has the value of this step."""
        least = number(max(amount / 16, _APPROXIMATION))
        size = add("add", add("mul", add("abs", x), number(amount)), least)
        if step.kind == "resize" and step.options["mode"] != "nearest":
            # Its float32 coordinates are rounded too, and cells differ by several units.
            longest = max(map(max, (*step.dims, *by_name[step.operands[0]].dims)))
            size = add("add", size, number(longest * 2**-21))
        if step.kind in _SUMMING:
            # Adding terms one by one, as onnxruntime does, errs by up to 2^-24 for each.
            dims = by_name[step.operands[0]].dims
            axes = step.options.get("axes", range(len(dims)))
            terms = max(map(prod, zip(*(dims[axis] for axis in axes), strict=True)), default=1)
            reach = add("add", add("abs", x), number(float(step.kind == "instance_norm")))
            size = add("add", size, add("mul", reach, number(terms * 2**-26)))
        return add("add", x, add("mul", size, wave(x, step.rank)))

    noisy, by_name = {}, {step.name: step for step in program.steps}
    is_written = False
    for step in program.steps:
        operands = [noisy.get(x, x) for x in step.operands]
        is_written |= step.kind == "write"
        if is_written and step.kind in _PRODUCTS and step.type == FLOAT:
            # A write rounds too, but has no value of its own that could be moved.
            operands[0] = moved(operands[0], by_name[step.operands[0]])
        steps.append(step._replace(operands=tuple(operands)))
        if step.type == FLOAT and step.kind in _ROUNDING:
            noisy[step.name] = moved(step.name, step)
    return program._replace(
        steps=tuple(steps), outputs=tuple(noisy.get(x, x) for x in program.outputs)
    )


def difference(got, want, precision, noisy=()):
    """What is wrong with a result, or None. `noisy` are the framework's results under noise."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"it is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    tolerance = _TOLERANCE[precision] if want.dtype.kind == "f" else 0
    want = want.astype(np.float64)
    error, moves = np.abs(got - want), [np.abs(x - want) for x in noisy]
    if precision == "bf16":
        scale, distance = np.linalg.norm(want), np.linalg.norm(error)
        allowed = tolerance * scale + _MARGIN * max(map(np.linalg.norm, moves), default=0)
        return None if distance <= allowed else f"it is off by {distance / (scale or 1):.1%}"
    allowed = tolerance * (np.abs(want) + np.abs(want).mean())
    wrong = ~(error <= allowed + _MARGIN * np.max(moves or [0], 0))
    if not wrong.any():
        return None
    return f"{wrong.sum()} of {wrong.size} values are off, by up to {error[wrong].max():.3g}"
