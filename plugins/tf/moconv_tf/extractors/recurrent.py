"""The fused LSTM operators."""

from collections.abc import Sequence

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.lowerings.basics import along, arange, cast, concat, size
from moconv.lowerings.loops import Step, loop, trace_loop
from moconv.plugin import Extractors
from moconv.source import SourceNode

extractor = Extractors()


def _cell(
    x: Value,
    c: Value,
    h: Value,
    parameters: Sequence[Value],
    order: str,
    forget_bias: float,
    cell_clip: float,
    use_peephole: bool,
) -> list[Value]:
    """The outputs are the gate i, the cell, the gates f, o and g, the squashed cell, and h."""
    weights, *peepholes, bias = parameters
    gates = dict(
        zip(order, ops.Split(concat([x, h], 1) @ weights + bias, 1, num_splits=4), strict=True)
    )

    def gate(name: str, cell: Value, extra: float = 0) -> Value:
        return ops.Sigmoid(
            gates[name] + extra + (cell * peepholes["ifo".index(name)] if use_peephole else 0)
        )

    i, f, g = gate("i", c), gate("f", c, forget_bias), ops.Tanh(gates["g"])
    c = g * i + c * f
    c = ops.Clamp(c, min=-cell_clip, max=cell_clip) if cell_clip > 0 else c
    o, squashed = gate("o", c), ops.Tanh(c)
    return [i, c, f, o, g, squashed, squashed * o]


def _check_count(parameters: Sequence[Value]) -> None:
    if len(parameters) != 5:
        raise ConversionError("it needs weights, three peepholes and a bias")


@extractor("LSTMBlockCell")
def block_cell(
    x: Value,
    c: Value,
    h: Value,
    *parameters: Value,
    forget_bias: float = 1,
    cell_clip: float = 3,
    use_peephole: bool = False,
) -> Sequence[Value]:
    _check_count(parameters)
    return _cell(x, c, h, parameters, "igfo", forget_bias, cell_clip, use_peephole)


@extractor("BlockLSTM", "BlockLSTMV2")
def block_lstm(
    length: Value,
    x: Value,
    c: Value,
    h: Value,
    *parameters: Value,
    forget_bias: float | None = None,
    cell_clip: float | None = None,
    use_peephole: bool = False,
    node: SourceNode,
) -> Sequence[Value]:
    """Beyond the length, all is zero."""
    _check_count(parameters)
    order, bias, clip = ("ifgo", 0, 0) if node.operator.endswith("V2") else ("igfo", 1, 3)
    settings = (
        bias if forget_bias is None else forget_bias,
        clip if cell_clip is None else cell_clip,
    )
    computed = [y for y in (x, *parameters) if not y.tensor]

    def step(number: Value, states: Sequence[Value], kept: Sequence[Value]) -> Step:
        inner = dict(zip(computed, kept, strict=True))
        rows, *others = (inner.get(y, y) for y in (x, *parameters))
        results = _cell(
            ops.Gather(rows, number, 0),
            states[0],
            states[1],
            others,
            order,
            *settings,
            use_peephole,
        )
        return Step([results[1], results[6]], results)

    _, stacks = loop(trace_loop(step, [c, h], computed), [c, h], computed, size(x, 0))
    is_within = along(arange(size(x, 0)) < cast(length, types.i64), 0, 3)
    return [ops.Select(is_within, stack, 0) for stack in stacks]
