"""RNN, GRU and LSTM."""

from collections.abc import Sequence
from math import inf
from typing import Any

from moconv import ConversionError, ops
from moconv.graph import Floats, Value
from moconv.lowerings.basics import full, size, transpose, vector
from moconv.lowerings.recurrent import (
    Activation,
    Cell,
    Direction,
    Weights,
    recurrent,
    reorder_gates,
    summed_bias,
)
from moconv.ops.checks import check_dims, of_rank
from moconv.plugin import Extractors
from moconv_onnx.extractors.activations import named_activation, parameters_of

extractor = Extractors()

_USUAL = {"rnn": ("Tanh",), "gru": ("Sigmoid", "Tanh"), "lstm": ("Sigmoid", "Tanh", "Tanh")}


def _bias(bias: Value | None, w: Value, cell: Cell) -> Value:
    if bias is None:
        bias = full(vector(size(w, 0), 2 * size(w, 1)), 0, w.type)
    of_input, of_state = ops.Split(bias, 1, num_splits=2)
    return summed_bias(of_input, of_state, cell)


def run_layer(
    cell: Cell,
    x: Value,
    weights: Weights,
    lengths: Value | None,
    states: Sequence[Value | None],
    *,
    activation_alpha: Floats = (),
    activation_beta: Floats = (),
    activations: tuple[str, ...] = (),
    clip: float = inf,
    direction: Direction = "forward",
    hidden_size: int | None = None,
    layout: bool = False,
    output_sequence: bool = False,  # before opset 7, whether the first output is there
) -> Sequence[Value]:
    def swapped(value: Value) -> Value:
        return value if layout else transpose(value, [1, 0, 2])

    of_rank(weights.state, 3, "the recurrent weights")
    count, hidden = 1 + (direction == "bidirectional"), hidden_size or weights.state.dims[-1]
    check_dims(weights.state, (count, weights.state.dims[1], hidden), "recurrent weights")
    if not isinstance(weights.state.dims[-1], int):
        raise ConversionError(
            "the recurrent weights need a fixed shape", advice="Give it with --input."
        )
    functions = _functions(activations or _USUAL[cell.kind], activation_alpha, activation_beta)
    each = len(_USUAL[cell.kind])
    if len(functions) not in (each, 2 * each):
        raise ConversionError(f"it needs {each} activations for each direction")
    cells = [_with_functions(cell, group, clip) for group in (functions[:each], functions[-each:])]
    x = swapped(x)
    zeros = full(vector(size(x, 0), count, size(weights.state, -1)), 0, x.type)
    initial = [zeros if state is None else swapped(state) for state in states]
    y, *final = recurrent(x, initial, weights, cells[:count], direction, lengths)
    return [transpose(y, [0, 2, 1, 3] if layout else [2, 1, 0, 3]), *map(swapped, final)]


def _functions(names: Sequence[str], alphas: Floats, betas: Floats) -> list[Activation]:
    """Each function that has an alpha or a beta takes the next one."""
    unused = iter(alphas), iter(betas)
    return [
        named_activation(name, [next(rest, None) for rest in unused[: len(parameters_of(name))]])
        for name in names
    ]


def _with_functions(cell: Cell, functions: Sequence[Activation], clip: float) -> Cell:
    def clipped(function: Activation) -> Activation:
        return function if clip == inf else lambda x: function(ops.Clamp(x, min=-clip, max=clip))

    if cell.kind == "rnn":
        return cell._replace(candidate=clipped(functions[0]))
    cell = cell._replace(gate=clipped(functions[0]), candidate=clipped(functions[1]))
    return cell._replace(output=functions[2]) if cell.kind == "lstm" else cell


@extractor("RNN", passes_on=run_layer)
def rnn(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    h: Value | None = None,
    **attributes: Any,
) -> Sequence[Value]:
    cell = Cell("rnn")
    return run_layer(cell, x, Weights(w, r, _bias(bias, w, cell)), lengths, [h], **attributes)


@extractor("GRU", passes_on=run_layer)
def gru(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    h: Value | None = None,
    *,
    linear_before_reset: bool = False,
    **attributes: Any,
) -> Sequence[Value]:
    cell = Cell("gru", linear_before_reset=linear_before_reset)
    return run_layer(cell, x, Weights(w, r, _bias(bias, w, cell)), lengths, [h], **attributes)


@extractor("LSTM", passes_on=run_layer)
def lstm(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    h: Value | None = None,
    c: Value | None = None,
    peepholes: Value | None = None,
    *,
    input_forget: bool = False,
    **attributes: Any,
) -> Sequence[Value]:
    """ONNX's gates are in the order input, output, forget, cell."""
    cell = Cell("lstm", has_coupled_gates=input_forget)
    w, r, bias = (reorder_gates(gates, [2, 0, 3, 1]) for gates in (w, r, _bias(bias, w, cell)))
    weights = Weights(
        w, r, bias, None if peepholes is None else reorder_gates(peepholes, [2, 0, 1])
    )
    return run_layer(cell, x, weights, lengths, [h, c], **attributes)
