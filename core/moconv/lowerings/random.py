"""Random float32 numbers. Each node draws a stream of its own, which is not its framework's."""

from math import tau
from zlib import crc32

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.basics import vector


def uniform(shape: Value, seed: object, node: object) -> Value:
    """Numbers that are uniform in [0, 1). The `repr` of the seed and the node choose the stream."""
    return ops.RandomUniform(
        shape, 0.0, 1.0, output_type=types.f32,
        global_seed=crc32(repr(seed).encode()), op_seed=crc32(repr(node).encode()),
    )  # fmt: skip


def normal(shape: Value, seed: object, node: object) -> Value:
    """Numbers from the standard normal distribution, by the Box-Muller transform of `uniform`."""
    draws = uniform(vector(2, shape), seed, node)
    radius = ops.Sqrt(-2 * ops.Log(1 - ops.Gather(draws, 0, 0)))
    return radius * ops.Cos(tau * ops.Gather(draws, 1, 0))
