"""The fused RNN operator, and foreach."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings.basics import cast, shape_of, size, vector
from moconv.lowerings.loops import scan
from moconv.lowerings.stacks import CELLS, GATE_ORDERS, stacked_rnn
from moconv.ops.checks import of_rank
from moconv.plugin import Body, Extractors
from moconv_mxnet.extractors.conventions import at_least_vector

extractor = Extractors()


_Mode: TypeAlias = Literal["lstm", "gru", "rnn_relu", "rnn_tanh"]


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
    starts = [ops.Broadcast(cast(state, x.type), whole, mode="numpy") for state in initial]
    return stacked_rnn(x, starts, layers, CELLS[mode], bidirectional)


def _unpacked(
    parameters: Value, mode: _Mode, hidden: int, layers: int, directions: int
) -> list[list[Value]]:
    """The vector holds the two weights of every layer and direction, and then the two biases."""
    (total,) = of_rank(parameters, 1, "the parameters")
    rows = len(GATE_ORDERS[CELLS[mode].kind]) * hidden
    if not isinstance(total, int) or hidden < 1 or not 0 < layers <= total:
        raise ConversionError(f"the parameters {parameters.describe()} do not fit its sizes")
    columns, excess = divmod(total, rows * directions)
    features = columns - layers * (hidden + 2) - (layers - 1) * directions * hidden
    if excess or features < 1:
        raise ConversionError(f"the parameters {parameters.describe()} do not fit its sizes")
    inputs = [features, *[directions * hidden] * (layers - 1)]
    widths = [width for first in inputs for width in [first, hidden] * directions]
    half = len(widths)
    pieces = ops.VariadicSplit(parameters, 0, [rows * width for width in [*widths, *[1] * half]])
    matrices = [ops.Reshape(piece, [rows, -1]) for piece in pieces[:half]]
    return [
        [*matrices[at : at + 2], *pieces[half + at : half + at + 2]] for at in range(0, half, 2)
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
