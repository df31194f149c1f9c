"""Recurrent layers over whole sequences.

The input is [batch, time, features] and each state [batch, directions, hidden]. The outputs are
the hidden state at every step, [batch, directions, time, hidden], and then the last states.
"""

from collections.abc import Sequence

from moconv.graph import Dims, Outputs, Value, multi_op
from moconv.ops.checks import check_dims, of_rank

_PLAIN = {"activations_alpha": (), "activations_beta": (), "clip": 0.0}


def _outputs(
    x: Value,
    states: Sequence[Value],
    parameters: Sequence[Value],
    gates: int,
    hidden: int,
    direction: str,
    biases: int | None = None,
) -> Outputs:
    if any(value.shape is None for value in (x, *states, *parameters)):
        return [(x.type, None)] * (1 + len(states))
    batch, time, features = of_rank(x, 3, "the input")
    directions = 2 if direction == "bidirectional" else 1
    state = (batch, directions, hidden)
    expected: list[tuple[str, Dims]] = [
        *[("initial state", state)] * len(states),
        ("input weights", (directions, gates * hidden, features)),
        ("recurrent weights", (directions, gates * hidden, hidden)),
        ("bias", (directions, (biases or gates) * hidden)),
    ]
    for value, (what, dims) in zip((*states, *parameters), expected, strict=True):
        check_dims(value, dims, what)
    return [(x.type, (batch, directions, time, hidden)), *[(x.type, state)] * len(states)]


@multi_op(opset="opset5", fixed={"activations": ("sigmoid", "tanh", "tanh"), **_PLAIN})
def LSTMSequence(
    x: Value,
    h: Value,
    c: Value,
    lengths: Value,
    *parameters: Value,
    hidden_size: int,
    direction: str,
) -> Outputs:
    """An LSTM layer, from a hidden state h and a cell state c.

    The parameters are W, R and B, with gates in the order forget, input, cell, output.
    """
    return _outputs(x, (h, c), parameters, 4, hidden_size, direction)


@multi_op(opset="opset5", fixed={"activations": ("sigmoid", "tanh"), **_PLAIN})
def GRUSequence(
    x: Value,
    h: Value,
    lengths: Value,
    *parameters: Value,
    hidden_size: int,
    direction: str,
    linear_before_reset: bool = False,
) -> Outputs:
    """A GRU layer, from a hidden state h.

    The parameters are W, R and B, with gates in the order update, reset, hidden.
    `linear_before_reset` takes a fourth bias.
    """
    biases = 4 if linear_before_reset else 3
    return _outputs(x, (h,), parameters, 3, hidden_size, direction, biases)


@multi_op(opset="opset5", fixed=_PLAIN)
def RNNSequence(
    x: Value,
    h: Value,
    lengths: Value,
    *parameters: Value,
    hidden_size: int,
    direction: str,
    activations: str,
) -> Outputs:
    """A plain recurrent layer, from a hidden state h and the parameters W, R and B.

    The activation is tanh, relu or sigmoid.
    """
    return _outputs(x, (h,), parameters, 1, hidden_size, direction)
