"""Recurrent layers. ONNX puts time first, and has a bias for the input and one for the state."""

from collections.abc import Sequence
from typing import Any

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.basics import (
    cast,
    concat,
    full,
    shape_of,
    size,
    slice_axis,
    transpose,
    vector,
)
from moconv.lowerings.recurrent import reorder_gates
from moconv_onnx.output.native import form, native, natives

_ONNX_GATES = (1, 3, 0, 2)
"""Input, output, forget and cell, by their places in LSTMSequence."""


def _layer(
    operator: str,
    x: Value,
    states: Sequence[Value],
    lengths: Value,
    *weights: Value,
    **attributes: Any,
) -> Sequence[Value]:
    operands = [transpose(x, [1, 0, 2]), *weights, *(transpose(y, [1, 0, 2]) for y in states)]
    x, w, r, bias, *states = (cast(y, types.f32) if y.type.bits < 32 else y for y in operands)
    history, *lasts = natives(
        operator, [x.type] * (1 + len(states)), x, w, r, bias, cast(lengths, types.i32), *states,
        **attributes,
    )  # fmt: skip
    lasts = [native("Transpose", last, perm=(1, 0, 2)) for last in lasts]
    return [native("Transpose", history, perm=(2, 1, 0, 3)), *lasts]


def _with_state_bias(bias: Value) -> Value:
    return concat([bias, full(shape_of(bias), 0, bias.type)], 1)


@form(ops.LSTMSequence)
def lstm(
    x: Value, h: Value, c: Value, lengths: Value, *weights: Value, **attributes: Any
) -> Sequence[Value]:
    w, r, bias = (reorder_gates(y, _ONNX_GATES) for y in weights)
    return _layer("LSTM", x, (h, c), lengths, w, r, _with_state_bias(bias), **attributes)


@form(ops.GRUSequence)
def gru(
    x: Value, h: Value, lengths: Value, w: Value, r: Value, bias: Value, **attributes: Any
) -> Sequence[Value]:
    if attributes["linear_before_reset"]:
        hidden = attributes["hidden_size"]
        zeros = full(vector(size(bias, 0), 2 * hidden), 0, bias.type)
        bias = concat(
            [slice_axis(bias, 1, 0, 3 * hidden), zeros, slice_axis(bias, 1, 3 * hidden)], 1
        )
    else:
        bias = _with_state_bias(bias)
    return _layer("GRU", x, (h,), lengths, w, r, bias, **attributes)


@form(ops.RNNSequence)
def rnn(
    x: Value,
    h: Value,
    lengths: Value,
    w: Value,
    r: Value,
    bias: Value,
    *,
    activations: str,
    **attributes: Any,
) -> Sequence[Value]:
    names = [activations.title()] * (2 if attributes["direction"] == "bidirectional" else 1)
    return _layer(
        "RNN", x, (h,), lengths, w, r, _with_state_bias(bias), activations=names, **attributes
    )
