"""Stacks of recurrent layers as cuDNN lays them out, which several frameworks follow."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.basics import concat, full, sizes, slice_axis, stack, transpose
from moconv.lowerings.recurrent import (
    Cell,
    Direction,
    Weights,
    recurrent,
    reorder_gates,
    summed_bias,
)

CELLS = {
    "lstm": Cell("lstm"),
    "gru": Cell("gru", linear_before_reset=True),
    "rnn_relu": Cell("rnn", candidate=ops.ReLU),
    "rnn_tanh": Cell("rnn"),
}
"""The cell for each of cuDNN's modes."""
GATE_ORDERS = {"lstm": [1, 0, 2, 3], "gru": [1, 0, 2], "rnn": [0]}
"""Where cuDNN keeps each of the gates that the sequence ops take."""


def stacked_rnn(
    x: Value,
    states: Sequence[Value],
    parameters: Sequence[Sequence[Value]],
    cell: Cell,
    is_bidirectional: bool,
) -> Sequence[Value]:
    """Recurrent layers on top of each other: the last one's outputs, and then the last states.

    x is [time, batch, features], and each state [layers * directions, batch, hidden].

    Each layer and direction has its input and recurrent weights, and then both biases or none.
    """
    count = 2 if is_bidirectional else 1
    direction: Direction = "bidirectional" if is_bidirectional else "forward"
    x, *states = (transpose(y, [1, 0, 2]) for y in (x, *states))
    ends = []
    for at in range(0, len(parameters), count):
        w, r, *biases = (
            reorder_gates(stack(each, 0), GATE_ORDERS[cell.kind])
            for each in zip(*parameters[at : at + count], strict=True)
        )
        of_input, of_state = biases or [full(sizes(w, [0, 1]), 0, w.type)] * 2
        weights = Weights(w, r, summed_bias(of_input, of_state, cell))
        initial = [slice_axis(state, 1, at, at + count) for state in states]
        y, *last = recurrent(x, initial, weights, [cell] * count, direction)
        x = ops.Reshape(transpose(y, [0, 2, 1, 3]), [0, 0, -1], special_zero=True)
        ends.append(last)
    results = [x, *(concat(last, 1) for last in zip(*ends, strict=True))]
    return [transpose(result, [1, 0, 2]) for result in results]
