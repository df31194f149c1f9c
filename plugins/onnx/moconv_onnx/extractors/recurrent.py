"""LSTM and GRU with their usual activations."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import MultiOp, Value, constant, types
from moconv.graph.dims import static
from moconv.lowerings.basics import concat, full, require, size, transpose, vector
from moconv.plugin import Extractors

extractor = Extractors()

Direction: TypeAlias = Literal["forward", "reverse", "bidirectional"]


@extractor("LSTM", since=7)
def lstm(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    h: Value | None = None,
    c: Value | None = None,
    *,
    hidden_size: int,
    activations: tuple[str, ...] = (),
    direction: Direction = "forward",
    input_forget: Literal[0] = 0,
    layout: bool = False,
) -> Sequence[Value]:
    _check_activations(activations, ("Sigmoid", "Tanh", "Tanh"))
    input_bias, recurrent_bias = _biases(bias, w)
    parameters = []
    for gates in (w, r, input_bias + recurrent_bias):
        i, o, f, g = ops.Split(gates, 1, num_splits=4)
        parameters.append(concat([f, i, g, o], 1))
    return _run(ops.LSTMSequence, x, [h, c], lengths, parameters, layout, hidden_size, direction)


@extractor("GRU", since=7)
def gru(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    h: Value | None = None,
    *,
    hidden_size: int,
    activations: tuple[str, ...] = (),
    direction: Direction = "forward",
    layout: bool = False,
    linear_before_reset: bool = False,
) -> Sequence[Value]:
    _check_activations(activations, ("Sigmoid", "Tanh"))
    input_bias, recurrent_bias = _biases(bias, w)
    bias = input_bias + recurrent_bias
    if linear_before_reset:  # the reset gate scales the hidden gate's recurrent bias alone
        z, reset, _ = ops.Split(bias, 1, num_splits=3)
        hidden = [ops.Split(half, 1, num_splits=3)[2] for half in (input_bias, recurrent_bias)]
        bias = concat([z, reset, *hidden], 1)
    return _run(
        ops.GRUSequence, x, [h], lengths, [w, r, bias], layout, hidden_size, direction,
        linear_before_reset=linear_before_reset,
    )  # fmt: skip


def _check_activations(given: tuple[str, ...], usual: tuple[str, ...]) -> None:
    if given not in ((), usual, usual * 2):
        raise ConversionError(
            f"the activations {list(given)} are not supported, only {list(usual)}"
        )


def _biases(bias: Value | None, w: Value) -> Sequence[Value]:
    if bias is None:
        return [full(vector(size(w, 0), size(w, 1)), 0, w.type)] * 2
    return ops.Split(bias, 1, num_splits=2)


def _run(
    op: MultiOp,
    x: Value,
    states: Sequence[Value | None],
    lengths: Value | None,
    parameters: Sequence[Value],
    batch_first: bool,
    hidden_size: int,
    direction: Direction,
    **attributes: bool,
) -> Sequence[Value]:
    def swapped(value: Value) -> Value:
        return value if batch_first else transpose(value, [1, 0, 2])

    x = swapped(x)
    batch, time = size(x, 0), size(x, 1)
    if lengths is None:
        lengths = ops.Broadcast(time, vector(batch))
    elif (declared := static(x.dims[:2])) is not None:
        x = require(x, ops.Equal(vector(batch, time), constant(declared, types.i64)))
    else:
        raise ConversionError(
            "OpenVINO ignores sequence_lens unless the batch and time sizes are fixed. "
            "Fix them with --input."
        )
    zeros = full(vector(batch, size(parameters[0], 0), hidden_size), 0, x.type)
    initial = [zeros if state is None else swapped(state) for state in states]
    y, *final = op(
        x,
        *initial,
        lengths,
        *parameters,
        hidden_size=hidden_size,
        direction=direction,
        **attributes,
    )
    return [transpose(y, [0, 2, 1, 3] if batch_first else [2, 1, 0, 3]), *map(swapped, final)]
