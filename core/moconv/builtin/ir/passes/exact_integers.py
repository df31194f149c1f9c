"""The runtime takes some integer ops through float32, which holds only 24 bits.

They are rebuilt from the ops that it computes exactly, wherever the data may be that large. Sizes
and indices are left alone, since the runtime has to see through their arithmetic to infer shapes.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from moconv import ops
from moconv.builtin.ir.passes.origins import COUNTING
from moconv.builtin.ir.passes.placement import expansion, guard
from moconv.graph import Declaration, Graph, Op, Value, constant, types
from moconv.graph.dims import normal_axes, static
from moconv.lowerings.basics import (
    cast,
    element_count,
    move_axis,
    pad_axis,
    sizes,
    slice_axis,
)
from moconv.lowerings.loops import scan
from moconv.plugin import body_replacement

_LARGEST_EXACT = 2**24


@body_replacement(
    "ir.exact-integers", **expansion(before=["ir.narrow-integers", "ir.batched-gathers"])
)
def exact_integers(graph: Graph) -> Graph:
    """Rebuilds integer division, remainders, powers, sums, extremes, matrix products, ReLU and Pad
    from exact ops, where the data may be large.

    They go through float32, which is exact only up to 2^24.
    """
    suspects = [
        node
        for node in graph.nodes_of(*_FORMS)
        if node.outputs[0].type.is_integer and node.outputs[0].shape is not None
    ]
    wide = _possibly_wide(graph) if suspects else set()
    changes = {
        node.outputs[0]: cast(y, node.outputs[0].type)
        for node in suspects
        if node.op is ops.Power or any(x in wide or _is_wide_constant(x) for x in node.inputs)
        if (y := _FORMS[node.op](*(cast(x, types.i32) for x in node.inputs), **node.attributes))
        is not None
    }
    return graph.substitute(changes)


@body_replacement("ir.integer-choices", **guard())
def integer_choices(graph: Graph) -> Graph:
    """A Select between integers that may be large gets its condition by way of an integer.

    Fused with the op that computes the condition, it goes through float32.
    """
    suspects = [
        node
        for node in graph.nodes_of(ops.Select)
        if node.outputs[0].type.is_integer
        if (source := node.inputs[0].producer) and not source.inputs[0].type.is_integer
    ]
    wide = _possibly_wide(graph) if suspects else set()
    changes = {}
    for node in suspects:
        condition, *choices = node.inputs
        if any(x in wide or _is_wide_constant(x) for x in choices):
            changes[node.outputs[0]] = ops.Select(cast(condition, types.i32) > 0, *choices)
    return graph.substitute(changes)


def _possibly_wide(graph: Graph) -> set[Value]:
    wide = {x for x in graph.inputs if x.type.bits > 8 and x.known is None}
    for node in graph.nodes:
        is_computed = node.op in (ops.Add, ops.Subtract, ops.Multiply, ops.Gather)
        if node.op not in COUNTING and (
            not wide.isdisjoint(node.inputs)
            or (is_computed and any(map(_is_wide_constant, node.inputs)))
        ):
            data = node.outputs[:1] if node.op in (ops.TopK, ops.MaxPool) else node.outputs
            wide.update(y for y in data if y.type.bits > 8)
    return wide


def _is_wide_constant(x: Value) -> bool:
    if not (x.tensor and x.type.is_integer and x.type.bits >= 32):
        return False
    return x.known is None or bool(np.any(np.abs(x.known.astype(float)) >= _LARGEST_EXACT))


def _quotient(a: Value, b: Value) -> Value:
    """An estimate, the quotient of what that leaves, and a last step of at most one."""
    q = (a - ops.BitwiseAnd(a, 0xFF)) / b
    q = q + (a - q * b) / b
    rest = a - q * b
    away = ops.Select(ops.LogicalXor(a < 0, b < 0), constant(-1, a.type), 1)
    rest = ops.Select(a < 0, -rest, rest)
    return ops.Select(rest < 0, q - away, ops.Select(-rest <= -ops.Abs(b), q + away, q))


def _remainder(a: Value, b: Value) -> Value:
    return a - _quotient(a, b) * b


def _floor_remainder(a: Value, b: Value) -> Value:
    rest = _remainder(a, b)
    return ops.Select(ops.Select(b < 0, rest > 0, rest < 0), rest + b, rest)


def _power(base: Value, exponent: Value) -> Value:
    """By squaring. Past the 31st power or below the 0th, only the powers of 1 and -1 fit."""
    y, square = constant(1, base.type), base
    for bit in range(5):
        y = y * ops.Select(ops.BitwiseAnd(exponent, 1 << bit) > 0, square, 1)
        square = square * square
    return ops.Select(
        (exponent < 0) | (exponent > 31), ops.Select(ops.Abs(base) > 1, 0, y * ops.Abs(base)), y
    )


def _sum(x: Value, axes: Value, *, keep_dims: bool) -> Value | None:
    if (listed := static(axes.elements())) is None:
        return None
    for axis in normal_axes(listed, x.rank):
        x = slice_axis(ops.CumSum(pad_axis(x, axis, 1, 0), axis), axis, -1)
    return x if keep_dims or not listed else ops.Squeeze(x, listed)


def _mean(x: Value, axes: Value, *, keep_dims: bool) -> Value | None:
    if (total := _sum(x, axes, keep_dims=keep_dims)) is None:
        return None
    return _quotient(total, cast(element_count(sizes(x, static(axes.elements()) or ())), x.type))


def _extreme(op: Op, x: Value, axes: Value, *, keep_dims: bool) -> Value:
    """The upper 16 bits decide first, and then the lower. Each half alone is exact as a float."""
    low = ops.BitwiseAnd(x, 0xFFFF)
    high = x - low
    is_tied = ops.Equal(high, op(high, axes, keep_dims=True))
    low = op(ops.Select(is_tied, low, 0xFFFF * (op is ops.ReduceMin)), axes, keep_dims=keep_dims)
    return ops.BitwiseOr(op(high, axes, keep_dims=keep_dims), ops.BitwiseAnd(low, 0xFFFF))


def _product(a: Value, b: Value, *, transpose_a: bool, transpose_b: bool) -> Value:
    """A sum of outer products, which starts with one of zeros."""
    if min(a.rank, b.rank) == 1:
        vectors = [axis for axis, x in ((-2, a), (-1, b)) if x.rank == 1]
        y = _product(
            ops.Unsqueeze(a, [0]) if a.rank == 1 else a,
            ops.Unsqueeze(b, [1]) if b.rank == 1 else b,
            transpose_a=transpose_a and a.rank > 1, transpose_b=transpose_b and b.rank > 1,
        )  # fmt: skip
        return ops.Squeeze(y, vectors)
    columns = ops.Unsqueeze(pad_axis(move_axis(a, -1 - transpose_a, 0), 0, 1, 0), [-1])
    rows = ops.Unsqueeze(pad_axis(move_axis(b, -2 + transpose_b, 0), 0, 1, 0), [-2])
    zeros = ops.Gather(columns, 0, 0) * ops.Gather(rows, 0, 0)
    (y,), _ = scan(
        lambda sums, pair, _: ([sums[0] + pair[0] * pair[1]], []), [zeros], [columns, rows]
    )
    return y


def _padded(x: Value, begin: Value, end: Value, *fill: Value, pad_mode: str) -> Value | None:
    if not fill or (fill[0].tensor and not _is_wide_constant(fill[0])):
        return None
    return ops.Pad(x - fill[0], begin, end, 0, pad_mode=pad_mode) + fill[0]


_FORMS: dict[Declaration, Callable[..., Value | None]] = {
    ops.Divide: _quotient,
    ops.Mod: _remainder,
    ops.FloorMod: _floor_remainder,
    ops.Power: _power,
    **dict.fromkeys((ops.Ceiling, ops.Floor, ops.Round), lambda x: x),
    ops.ReLU: lambda x: ops.Maximum(x, 0),
    ops.ReduceSum: _sum,
    ops.ReduceL1: lambda x, axes, keep_dims: _sum(ops.Abs(x), axes, keep_dims=keep_dims),
    ops.ReduceMean: _mean,
    ops.ReduceMax: partial(_extreme, ops.ReduceMax),
    ops.ReduceMin: partial(_extreme, ops.ReduceMin),
    ops.MatMul: _product,
    ops.Pad: _padded,
}
