"""Recurrent layers. Tensors and gates are laid out as for the sequence ops.

A layer runs as such an op where there is one, and else as a loop.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from moconv import ops
from moconv.graph import MultiOp, Value, types
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    concat,
    flip,
    size,
    sizes,
    slice_axis,
    stack,
    transpose,
)
from moconv.lowerings.indexing import reverse_sequences
from moconv.lowerings.loops import scan

Direction: TypeAlias = Literal["forward", "reverse", "bidirectional"]
"""The order in which a layer takes the steps."""
Activation: TypeAlias = Callable[[Value], Value]
"""An op such as `ops.Tanh`, or a function that builds several."""
_NATIVE_ACTIVATIONS: dict[Activation, str] = {
    ops.Tanh: "tanh", ops.ReLU: "relu", ops.Sigmoid: "sigmoid",
}  # fmt: skip


class Cell(NamedTuple):
    """What one step computes in one direction."""

    kind: Literal["lstm", "gru", "rnn"]
    gate: Activation = ops.Sigmoid
    candidate: Activation = ops.Tanh
    output: Activation = ops.Tanh
    linear_before_reset: bool = False
    has_coupled_gates: bool = False
    """An LSTM's forget gate is 1 - its input gate."""


class Weights(NamedTuple):
    """A layer's weights, for its input and for its state. Each begins with the directions."""

    input: Value
    state: Value
    bias: Value
    peepholes: Value | None = None
    """For an LSTM's forget, input and output gates."""


def reorder_gates(gates: Value, order: Sequence[int]) -> Value:
    """Weights or biases with their gates, which lie along axis 1, in another order."""
    parts = ops.Split(gates, 1, num_splits=len(order))
    return concat([parts[at] for at in order], 1)


def summed_bias(of_input: Value, of_state: Value, cell: Cell) -> Value:
    """The one bias of the sequence ops. A reset gate that comes last scales a part of it alone."""
    if not cell.linear_before_reset:
        return of_input + of_state
    (*gates, _), *halves = (
        ops.Split(bias, 1, num_splits=3) for bias in (of_input + of_state, of_input, of_state)
    )
    return concat([*gates, *(half[2] for half in halves)], 1)


def recurrent(
    x: Value,
    states: Sequence[Value],
    weights: Weights,
    cells: Sequence[Cell],
    direction: Direction = "forward",
    lengths: Value | None = None,
) -> Sequence[Value]:
    """An LSTM, GRU or plain RNN layer: the hidden state at every step, and then the last states.

    There is a cell for each direction. Past a sequence's length the hidden states are zero. The ops
    are never given lengths, as the runtime ignores them at dynamic shapes.
    """
    is_uniform = lengths is None and len(set(cells)) == 1
    if is_uniform and (outputs := _as_op(x, states, weights, cells[0], direction)):
        return outputs
    runs = [
        _one_way(
            x,
            [slice_axis(state, 1, at, at + 1) for state in states],
            Weights(*(None if w is None else slice_axis(w, 0, at, at + 1) for w in weights)),  # type: ignore[arg-type]
            cell,
            at == 1 or direction == "reverse",
            lengths,
        )
        for at, cell in enumerate(cells)
    ]
    return [stack(ys, 1) for ys in zip(*runs, strict=True)]


def _as_op(
    x: Value, states: Sequence[Value], weights: Weights, cell: Cell, direction: Direction
) -> Sequence[Value] | None:
    op: MultiOp
    attributes: dict[str, Any] = {}
    if cell == Cell("lstm") and weights.peepholes is None:
        op = ops.LSTMSequence
    elif cell == Cell("gru", linear_before_reset=cell.linear_before_reset):
        op, attributes = ops.GRUSequence, {"linear_before_reset": cell.linear_before_reset}
    elif cell.kind == "rnn" and cell.candidate in _NATIVE_ACTIVATIONS:
        op, attributes = ops.RNNSequence, {"activations": _NATIVE_ACTIVATIONS[cell.candidate]}
    else:
        return None
    return op(
        x, *states, ops.Broadcast(size(x, 1), sizes(x, [0])), *weights[:3],
        hidden_size=weights.state.dims[-1], direction=direction, **attributes,
    )  # fmt: skip


def _one_way(
    x: Value,
    states: Sequence[Value],
    weights: Weights,
    cell: Cell,
    is_backward: bool,
    lengths: Value | None,
) -> list[Value]:
    """The outputs lack the axis for the directions."""

    def in_order(steps: Value) -> Value:
        if not is_backward:
            return steps
        return flip(steps, 1) if lengths is None else reverse_sequences(steps, lengths, 1, 0)

    x = in_order(x)
    last, histories = _stepwise(x, states, weights, cell)
    if outputs := _as_op(x, states, weights, cell, "forward"):
        # Now the loop is left only if the model reads an LSTM's cell at each sequence's own end.
        histories[0], *last = (ops.Squeeze(y, [1]) for y in outputs)
    if lengths is None:
        return [in_order(histories[0]), *last]
    ends = along(cast(lengths, types.i64), 0, 3)
    steps = along(arange(size(x, 1)), 1, 3)
    is_inside, is_last = steps < ends, ops.Equal(steps + 1, ends)
    last = [ops.ReduceSum(ops.Select(is_last, history, 0), [1]) for history in histories]
    return [ops.Select(is_inside, in_order(histories[0]), 0), *last]


def _stepwise(
    x: Value, states: Sequence[Value], weights: Weights, cell: Cell
) -> tuple[Sequence[Value], list[Value]]:
    """The last states, and each of them at every step."""
    w, r, bias, *extra = (ops.Squeeze(y, [0]) for y in weights if y is not None)
    if cell.linear_before_reset:
        bias, extra = slice_axis(bias, 0, 0, size(r, 0)), [slice_axis(bias, 0, size(r, 0))]
    fed = transpose(ops.MatMul(x, w, transpose_b=True) + bias, [1, 0, 2])

    def step(
        before: list[Value], rows: list[Value], kept: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        after = _STEPS[cell.kind](cell, *rows, *before, *kept)
        return after, after

    last, histories = scan(step, [ops.Squeeze(state, [1]) for state in states], [fed], [r, *extra])
    return last, [transpose(history, [1, 0, 2]) for history in histories]


def _times(x: Value, weights: Value) -> Value:
    return ops.MatMul(x, weights, transpose_b=True)


def _rnn_step(cell: Cell, fed: Value, h: Value, r: Value) -> list[Value]:
    return [cell.candidate(fed + _times(h, r))]


def _gru_step(cell: Cell, fed: Value, h: Value, r: Value, bias: Value | None = None) -> list[Value]:
    x_z, x_r, x_n = ops.Split(fed, 1, num_splits=3)
    r_z, r_r, r_n = ops.Split(r, 0, num_splits=3)
    z, reset = cell.gate(x_z + _times(h, r_z)), cell.gate(x_r + _times(h, r_r))
    kept = _times(reset * h, r_n) if bias is None else reset * (_times(h, r_n) + bias)
    return [z * h + (1 - z) * cell.candidate(x_n + kept)]


def _lstm_step(
    cell: Cell, fed: Value, h: Value, c: Value, r: Value, peepholes: Value | None = None
) -> list[Value]:
    def gate(x: Value, at: int, c: Value) -> Value:
        if peepholes is not None:
            x = x + c * ops.Split(peepholes, 0, num_splits=3)[at]
        return cell.gate(x)

    f, i, g, o = ops.Split(fed + _times(h, r), 1, num_splits=4)
    i = gate(i, 1, c)
    c = (1 - i if cell.has_coupled_gates else gate(f, 0, c)) * c + i * cell.candidate(g)
    return [gate(o, 2, c) * cell.output(c), c]


_STEPS: dict[str, Callable[..., list[Value]]] = {
    "rnn": _rnn_step, "gru": _gru_step, "lstm": _lstm_step,
}  # fmt: skip
