"""Recurrent layers. x is [time, stream, ...], and `goes_on` is 0 where a sequence starts."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.basics import flatten, full, merge_axes, require, size, vector
from moconv.lowerings.loops import scan
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_caffe.extractors.conventions import Blobs, weights

extractor = Extractors()


def _linear(x: Value, matrix: Value) -> Value:
    return ops.MatMul(x, matrix, transpose_b=True)


def _lstm_step(goes_on: Value, gates: Value, states: Sequence[Value]) -> list[Value]:
    i, f, o, g = ops.Split(gates, 1, num_splits=4)
    c = goes_on * ops.Sigmoid(f) * states[1] + ops.Sigmoid(i) * ops.Tanh(g)
    return [ops.Sigmoid(o) * ops.Tanh(c), c]


@extractor("LSTM", "RNN")
def recurrent(
    x: Value,
    goes_on: Value,
    *others: Value,
    num_output: int,
    blobs: Blobs = (),
    debug_info: bool = False,
    expose_hidden: bool = False,
    node: SourceNode,
) -> Sequence[Value]:
    """The other bottoms are one that is the same at all times, and with `expose_hidden` the states.

    Without that, Caffe carries them from call to call. So here every call has to start a sequence.
    """
    is_lstm = node.operator == "LSTM"
    count, width = (2, 4 * num_output) if is_lstm else (1, num_output)
    static = others[: len(others) - count * expose_hidden]
    shapes = [(width, -1), (width,), *[(width, -1)] * len(static), (width, num_output)]
    shapes += [] if is_lstm else [(num_output, num_output), (num_output,)]
    of_input, bias, *rest = weights(blobs, *shapes)
    fed = _linear(merge_axes(x, 2, -1), of_input) + bias
    for extra in static:
        fed = fed + _linear(flatten(extra), rest.pop(0))
    if expose_hidden:
        states = [ops.Squeeze(state, [0]) for state in others[len(static) :]]
    else:
        fed = require(fed, ops.Equal(ops.Gather(goes_on, 0, 0), 0))
        states = [full(vector(size(x, 1), num_output), 0, x.type)] * count

    def step(
        before: list[Value], row: list[Value], kept: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        gates = row[0] + _linear(before[0] * row[1], rest[0])
        after = _lstm_step(row[1], gates, before) if is_lstm else [ops.Tanh(gates)]
        return after, after[:1]

    last, (y,) = scan(step, states, [fed, ops.Unsqueeze(goes_on, [2])])
    y = y if is_lstm else ops.Tanh(_linear(y, rest[1]) + rest[2])
    return [y, *(ops.Unsqueeze(state, [0]) for state in last)]
