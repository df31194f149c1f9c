"""Ops that read or write elements at given positions, or find such positions."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Node, Value, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import cast, move_axis, size, transpose, vector
from moconv_onnx.output.native import form, long, native, natives, refused, wide

_REDUCTIONS = {"none": "none", "sum": "add", "prod": "mul", "min": "min", "max": "max"}


def _indices(x: Value) -> Value:
    return x if x.type is types.i32 else long(x)


@form(ops.Gather)
def gather(x: Value, indices: Value, axis: Value, *, batch_dims: int) -> Value:
    at = normal_axis(axis.ints("the axis")[0], x.rank)
    if not (at or batch_dims) and (table := x.producer) and _has_a_grid_for_each_row(table):
        parts = (native("Gather", part, _indices(indices)) for part in table.inputs)
        levels, scale, zero = (native("Cast", y, type=x.type, to=x.type) for y in parts)
        return native("Mul", native("Sub", levels, zero), scale)
    if not batch_dims:
        return native("Gather", x, _indices(indices), axis=at)
    y = ops.GatherND(
        move_axis(x, at, batch_dims), ops.Unsqueeze(indices, [-1]), batch_dims=batch_dims
    )
    picked, passed = (
        range(batch_dims, indices.rank),
        range(indices.rank, indices.rank + at - batch_dims),
    )
    return transpose(y, [*range(batch_dims), *passed, *picked, *range(passed.stop, y.rank)])


def _has_a_grid_for_each_row(node: Node) -> bool:
    """onnxruntime would dequantize such a table whole in every call, so its rows go first."""
    if node.op is not ops.Dequantize or node.inputs[0].type.bits != 8:
        return False
    levels = node.inputs[0]
    return all(x.rank == levels.rank and x.dims[0] == levels.dims[0] for x in node.inputs)


@form(ops.GatherElements)
def gather_elements(x: Value, indices: Value, *, axis: int) -> Value:
    return native("GatherElements", x, _indices(indices), axis=axis)


@form(ops.GatherND)
def gather_nd(x: Value, indices: Value, *, batch_dims: int) -> Value:
    return native("GatherND", x, long(indices), batch_dims=batch_dims)


@form(ops.ScatterNDUpdate)
def scatter_nd(x: Value, indices: Value, updates: Value) -> Value:
    return native("ScatterND", x, long(indices), updates)


@form(ops.ScatterElementsUpdate)
def scatter_elements(
    x: Value, indices: Value, updates: Value, axis: Value, *, reduction: str
) -> Value:
    if reduction not in _REDUCTIONS:
        return refused(x.type, f"ONNX cannot scatter by {reduction}.")
    return native(
        "ScatterElements", wide(x), _indices(indices), wide(updates),
        axis=axis.ints("the axis")[0], reduction=_REDUCTIONS[reduction],
    )  # fmt: skip


@form(ops.NonZero)
def non_zero(x: Value) -> Value:
    listed = x if x.rank else ops.Unsqueeze(x, [0])
    return native("NonZero", cast(listed, types.boolean), type=types.i64)


@form(ops.TopK)
def top_k(x: Value, k: Value, *, axis: int, mode: str) -> Sequence[Value]:
    x, count = wide(x), vector(ops.Minimum(long(k), size(x, axis)))
    return natives("TopK", [x.type, types.i64], x, count, axis=axis, largest=mode == "max")


@form(ops.Unique)
def unique(x: Value) -> Sequence[Value]:
    x = wide(x) if x.type.is_float else long(x)
    return natives("Unique", [x.type, *[types.i64] * 3], x)
