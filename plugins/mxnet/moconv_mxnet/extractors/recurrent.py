"""The fused RNN operator, and foreach."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings.basics import cast, concat, part, shape_of, size, transpose, vector
from moconv.lowerings.loops import scan
from moconv.lowerings.recurrent import Cell, Direction, Weights, recurrent, summed_bias
from moconv.ops.checks import of_rank
from moconv.plugin import Body, Extractors
from moconv_mxnet.extractors.conventions import at_least_vector

extractor = Extractors()


_Mode: TypeAlias = Literal["lstm", "gru", "rnn_relu", "rnn_tanh"]
_CELLS = {
    "lstm": Cell("lstm"),
    "gru": Cell("gru", linear_before_reset=True),
    "rnn_relu": Cell("rnn", candidate=ops.ReLU),
    "rnn_tanh": Cell("rnn"),
}
_GATE_ORDERS = {"lstm": [1, 0, 2, 3], "gru": [1, 0, 2], "rnn_relu": [0], "rnn_tanh": [0]}
"""Where MXNet keeps each of the gates that OpenVINO's ops take."""


@extractor("RNN")
def rnn(
    x: Value,
    parameters: Value,
    *initial: Value,
    mode: _Mode,
    state_size: int,
    num_layers: int,
    bidirectional: bool = False,
    state_outputs: bool = False,
    p: float = 0,
    use_sequence_length: Literal[False] = False,
    lstm_state_clip_nan: bool = False,
) -> Sequence[Value]:
    """x is [time, batch, features], and each state [layers * directions, batch, hidden]."""
    of_rank(x, 3, "the input")
    if len(initial) != 1 + (mode == "lstm"):
        raise ConversionError(f"{mode} does not take {len(initial)} initial states")
    directions = 1 + bidirectional
    layers = _unpacked(cast(parameters, x.type), mode, state_size, num_layers, directions)
    whole = vector(num_layers * directions, size(x, 1), state_size)
    starts = [
        transpose(ops.Broadcast(cast(state, x.type), whole, mode="numpy"), [1, 0, 2])
        for state in initial
    ]
    x, ends = transpose(x, [1, 0, 2]), []
    cell = _CELLS[mode]
    for at, (w, r, w_bias, r_bias) in enumerate(layers):
        states = [part(state, 1, at * directions, (at + 1) * directions) for state in starts]
        weights = Weights(
            w, r, summed_bias(ops.Squeeze(w_bias, [2]), ops.Squeeze(r_bias, [2]), cell)
        )
        direction: Direction = "bidirectional" if bidirectional else "forward"
        y, *last = recurrent(x, states, weights, [cell] * directions, direction)
        x = ops.Reshape(
            transpose(y, [0, 2, 1, 3]), [0, 0, directions * state_size], special_zero=True
        )
        ends.append(last)
    results = [x, *(concat(states, 1) for states in zip(*ends, strict=True))]
    return [transpose(result, [1, 0, 2]) for result in results]


def _unpacked(
    parameters: Value, mode: _Mode, hidden: int, layers: int, directions: int
) -> list[list[Value]]:
    """For each layer: input weights, recurrent weights and their biases, by direction.

    The vector holds the two weights of every layer and direction, and then the two biases.
    """
    order = _GATE_ORDERS[mode]
    (total,), rows = of_rank(parameters, 1, "the parameters"), len(order) * hidden
    if not isinstance(total, int) or hidden < 1 or not 0 < layers <= total:
        raise ConversionError(f"the parameters {parameters.describe()} do not fit its sizes")
    columns, excess = divmod(total, rows * directions)
    features = columns - layers * (hidden + 2) - (layers - 1) * directions * hidden
    if excess or features < 1:
        raise ConversionError(f"the parameters {parameters.describe()} do not fit its sizes")
    inputs = [features, *[directions * hidden] * (layers - 1)]
    widths = [width for first in inputs for width in [first, hidden] * directions]
    widths += [1] * len(widths)
    pieces = [
        ops.Reshape(ops.Gather(ops.Reshape(piece, [len(order), -1]), order, 0), [1, rows, -1])
        for piece in ops.VariadicSplit(parameters, 0, [rows * width for width in widths])
    ]
    half, stride = len(pieces) // 2, 2 * directions
    return [
        [
            concat(pieces[at : at + stride : 2], 0)
            for at in (first, first + 1, first + half, first + half + 1)
        ]
        for first in range(0, half, stride)
    ]


@extractor("_foreach")
def foreach(*inputs: Value, body: Body, states: int) -> Sequence[Value]:
    """The inputs are the data and then the states; so are the outputs."""
    count = len(inputs) - states
    if count < 1:
        raise ConversionError("it has no data to iterate over")

    def step(
        carried: list[Value], rows: list[Value], kept: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        outputs = body(*map(at_least_vector, rows), *carried, *kept)
        if (results := len(outputs) - states) < 0:
            raise ConversionError("its body does not give every state")
        after = [
            new if new.describe() == old.describe() else ops.Reshape(new, shape_of(old))
            for new, old in zip(outputs[results:], carried, strict=True)
        ]
        return after, outputs[:results]

    last, stacked = scan(step, inputs[count:], inputs[:count], body.captured)
    return [*stacked, *last]
