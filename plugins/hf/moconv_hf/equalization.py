"""Evens out a matrix's inputs before it is rounded to 4 bits, at no cost as the model runs.

A few large columns would set the step for their whole group. So each input's weights are divided
by a factor that grows with their size, and whatever computes that input is multiplied by it: the
gain of a norm, or the `up` rows of a gated MLP.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from moconv import ops
from moconv.graph import Array, Graph, Tensor, Value, constant, types
from moconv.plugin import IfPresent, Options, graph_replacement

_STRENGTH = 0.75
"""The power of a column's size that is divided out."""
_WIDEST = 100
"""No column counts as more than so many times smaller or larger than the usual one."""


class _Factors:
    """One for each input of a matrix, found only once it is about to be written."""

    def __init__(self, matrix: Tensor, axis: int) -> None:
        self.matrix, self.axis = matrix, axis

    @cached_property
    def values(self) -> Array:
        blocks = self.matrix.rows(self.matrix.shape[1])
        rows = (block.astype(np.float32, copy=False) for block in blocks)
        with np.errstate(all="ignore"):
            sums = (np.einsum("ij,ij->j" if self.axis else "ij,ij->i", x, x) for x in rows)
            sizes = np.sqrt(sum(sums) if self.axis else np.concatenate(list(sums)))
            relative = np.nan_to_num(sizes / np.median(sizes), nan=1)
        return np.asarray(relative.clip(1 / _WIDEST, _WIDEST) ** _STRENGTH, np.float32)


class _Change(NamedTuple):
    """The last entries of an axis are multiplied by the factors, to a power of 1 or -1."""

    factors: _Factors
    axis: int
    power: int


class _Rescaled(NamedTuple):
    """The float32 `LazyData` of a matrix or a vector after some changes."""

    tensor: Tensor
    changes: tuple[_Change, ...]

    @property
    def size(self) -> int:
        return 4 * prod(self.tensor.shape)

    def pieces(self) -> Iterator[bytes]:
        shape = (1, *self.tensor.shape)[-2:]
        scales = [np.ones(size, np.float32) for size in shape]
        for factors, axis, power in self.changes:
            scales[axis][-len(factors.values) :] *= factors.values**power
        of_rows, of_columns = scales
        for block in self.tensor.rows(shape[1]):
            scaled = block * of_columns
            scaled *= of_rows[: len(block), None]
            of_rows = of_rows[len(block) :]
            yield scaled.tobytes()

    def identity(self, identity_of: Callable[[Any], Hashable]) -> Hashable:
        return self


def _equalized(graph: Graph) -> Graph:
    """The last layer is left out: it gets 8 bits, and may be the table of embeddings too."""
    changes: dict[Value, list[_Change]] = {}
    for node in graph.nodes_of(ops.MatMul)[:-1]:
        x, weights = node.inputs
        if not (matrix := _stored(weights, graph)) or weights.rank != 2:
            continue
        if sources := _sources(x, graph):
            factors = _Factors(matrix, 1 if node.attributes["transpose_b"] else 0)
            changes.setdefault(weights, []).append(_Change(factors, factors.axis, -1))
            for source, axis in sources:
                changes.setdefault(source, []).append(_Change(factors, axis, 1))
    return graph.substitute({x: _rescaled(x, tuple(each), graph) for x, each in changes.items()})


def _stored(x: Value, graph: Graph) -> Tensor | None:
    """The constant behind a value that only one node reads."""
    if graph.only_use(x) is None:
        return None
    return x.producer.inputs[0].tensor if x.producer and x.producer.op is ops.Convert else x.tensor


def _sources(x: Value, graph: Graph) -> list[tuple[Value, int]]:
    """The constants, each with an axis, by which x's features can be scaled and nothing else."""
    if (node := x.producer) is None or graph.only_use(x) is None or len(node.inputs) < 2:
        return []
    first, second = node.inputs[:2]
    is_vector = second.shape == x.dims[-1:] and _stored(second, graph)
    if node.op is ops.Multiply:
        return [(second, -1)] if is_vector else _sources(second, graph)
    if node.op is ops.Add and is_vector and (before := _sources(first, graph)):
        return [*before, (second, -1)]
    if node.op is ops.VariadicSplit and x is node.outputs[-1]:
        return _sources(first, graph)
    if node.op is ops.MatMul and second.rank == 2 and _stored(second, graph):
        return [(second, 0 if node.attributes["transpose_b"] else 1)]
    return []


def _rescaled(x: Value, changes: tuple[_Change, ...], graph: Graph) -> Value:
    tensor = _stored(x, graph)
    assert tensor is not None
    scaled = constant(Tensor(types.f32, tensor.shape, _Rescaled(tensor, changes)))
    scaled.name = x.producer.inputs[0].name if x.producer else x.name
    return scaled


def _is_wanted(options: Options) -> bool:
    return options.save.compress_weights == "int4"


ALL = [
    graph_replacement(f"hf.equalize-for-{target}", target=target, when=_is_wanted)(_equalized)
    for target in ("ir", IfPresent("onnx"))
]
