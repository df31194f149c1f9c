"""Operators that make a tensor: filled, counted or random."""

from moconv import ops
from moconv.graph import ElementType, Value, types
from moconv.lowerings import random
from moconv.lowerings.basics import arange, cast, full, scalar, shape_of
from moconv.plugin import Extractors
from moconv.source import SourceNode

extractor = Extractors()


@extractor("Fill")
def fill(shape: Value, number: Value, *, index_type: ElementType = types.i32) -> Value:
    return ops.Broadcast(number, shape, mode="numpy")


@extractor("ZerosLike", "OnesLike")
def filled_like(x: Value, *, node: SourceNode) -> Value:
    return full(shape_of(x), node.operator == "OnesLike", x.type)


@extractor("Range")
def range_(start: Value, limit: Value, step: Value) -> Value:
    return ops.Range(scalar(start), scalar(limit), scalar(step), output_type=start.type)


@extractor("LinSpace")
def linear_space(start: Value, stop: Value, count: Value) -> Value:
    gaps = ops.Maximum(cast(count, start.type) - 1, 1)
    return start + arange(cast(count, types.i64), start.type) * ((stop - start) / gaps)


@extractor("RandomUniform", "RandomStandardNormal")
def draw(
    shape: Value, *, dtype: ElementType, seed: int = 0, seed2: int = 0, node: SourceNode
) -> Value:
    distribution = random.uniform if node.operator == "RandomUniform" else random.normal
    return cast(distribution(shape, (seed, seed2), node.outputs), dtype)
