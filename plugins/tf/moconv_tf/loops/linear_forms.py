"""Reads the arithmetic of a recurrent cell as matrices, however the cell slices and sums it."""

from typing import NamedTuple

import numpy as np

from moconv import ops
from moconv.graph import Array, Graph, Node, Value

_DEEPEST = 30
_LARGEST_IDENTITY = 8192


class NotLinearError(Exception):
    pass


class Linear(NamedTuple):
    """The sum of each term's rows times its matrix, plus the bias. All have the same columns."""

    terms: dict[Value, Array]
    bias: Array

    def columns(self, chosen: slice) -> "Linear":
        return Linear({x: w[:, chosen] for x, w in self.terms.items()}, self.bias[chosen])

    def matrix_of(self, x: Value) -> Array:
        return self.terms.get(x, np.zeros((_width(x), len(self.bias)), np.float32))


def linear_form(x: Value, depth: int = 0) -> Linear:
    """What cannot be taken apart is a term of its own."""
    node = x.producer
    if depth > _DEEPEST or x.shape is None or x.rank != 2:
        raise NotLinearError
    if node and node.op is ops.Add:
        for first, second in (node.inputs, node.inputs[::-1]):
            if (bias := constant_array(second)) is not None and bias.shape[:-1] in ((), (1,)):
                form = linear_form(first, depth + 1)
                return form._replace(bias=form.bias + bias.ravel())
        a, b = (linear_form(y, depth + 1) for y in node.inputs)
        if a.terms.keys() & b.terms.keys() or len(a.bias) != len(b.bias):
            raise NotLinearError
        return Linear(a.terms | b.terms, a.bias + b.bias)
    if node and node.op is ops.MatMul:
        return _product(node)
    if node and (chosen := _chosen_columns(node, x)):
        return linear_form(node.inputs[0], depth + 1).columns(chosen)
    if _width(x) > _LARGEST_IDENTITY:
        raise NotLinearError
    return Linear({x: np.eye(_width(x), dtype=np.float32)}, np.zeros(_width(x), np.float32))


def _width(x: Value) -> int:
    if not isinstance(width := x.dims[-1], int):
        raise NotLinearError
    return width


def _product(node: Node) -> Linear:
    x, weights = node.inputs[0], constant_array(node.inputs[1])
    if weights is None or weights.ndim != 2 or node.attributes["transpose_a"]:
        raise NotLinearError
    weights = weights.T if node.attributes["transpose_b"] else weights
    is_joined = (
        x.producer and x.producer.op is ops.Concat and x.producer.attributes["axis"] in (1, -1)
    )
    parts = [_unmasked(y) for y in (x.producer.inputs if x.producer and is_joined else [x])]
    if len(set(parts)) < len(parts):
        raise NotLinearError
    blocks = np.split(weights, np.cumsum([_width(part) for part in parts[:-1]], dtype=int))
    return Linear(dict(zip(parts, blocks, strict=True)), np.zeros(weights.shape[1], np.float32))


def _unmasked(x: Value) -> Value:
    """Outside training, Keras 2 still multiplies by its dropout masks, which are ones."""
    node = x.producer
    for y, mask in (node.inputs, node.inputs[::-1]) if node and node.op is ops.Multiply else ():
        fill = (
            mask.producer.inputs[0] if mask.producer and mask.producer.op is ops.Broadcast else mask
        )
        if fill.tensor and (fill.tensor.read() == 1).all() and y.shape and y.dims[1:] == x.dims[1:]:
            return y
    return x


def _chosen_columns(node: Node, x: Value) -> slice | None:
    if node.op not in (ops.Split, ops.VariadicSplit, ops.Slice):
        return None
    if not all(y.tensor for y in node.inputs[1:]):
        return None
    *limits, axes = (
        y.ints("a limit") for y in node.inputs[1 : None if node.op is ops.Slice else 2]
    )
    if axes not in ((1,), (-1,)):
        return None
    if limits:
        return slice(*(limit[0] for limit in limits)) if limits[2] == (1,) else None
    first = sum(map(_width, node.outputs[: node.outputs.index(x)]))
    return slice(first, first + _width(x))


def constant_array(x: Value) -> Array | None:
    """Also of what was too large to fold, such as a slice of the weights."""
    arrays: dict[Value, Array] = {}
    nodes = Graph((), [x]).nodes
    for y in (x, *(y for node in nodes for y in node.inputs)):
        if not (
            y.tensor or (y.producer and y.producer.op.evaluate and not y.producer.op.reads_shape)
        ):
            return None
    for node in nodes:
        assert node.op.evaluate is not None
        inputs = [y.tensor.read() if y.tensor else arrays[y] for y in node.inputs]
        if (result := node.op.evaluate(*inputs, **node.attributes)) is None:
            return None
        arrays.update(
            zip(node.outputs, result if isinstance(result, list) else [result], strict=True)
        )
    return x.tensor.read() if x.tensor else arrays[x]
