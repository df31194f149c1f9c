"""LSTM, GRU and plain recurrent layers."""

from collections.abc import Sequence

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings.basics import transpose
from moconv.lowerings.stacks import CELLS, stacked_rnn
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import refuse_training

extractor = Extractors(by_name=True)

_CELLS = {f"aten.{name}": cell for name, cell in CELLS.items()}


@extractor(*_CELLS)
def layers(
    x: Value,
    hx: Value | tuple[Value, ...],
    params: tuple[Value, ...],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
    node: SourceNode,
) -> Sequence[Value]:
    """Each layer and direction has two matrices, and perhaps two biases."""
    each, directions = 2 + 2 * has_biases, 1 + bidirectional
    refuse_training(train and dropout != 0)
    if len(params) != each * directions * num_layers:
        raise ConversionError("proj_size is not supported")
    groups = [params[at : at + each] for at in range(0, len(params), each)]
    cell = _CELLS[node.operator]
    states = hx if isinstance(hx, tuple) else [hx]
    y, *last = stacked_rnn(
        transpose(x, [1, 0, 2]) if batch_first else x, states, groups, cell, bidirectional
    )
    return [transpose(y, [1, 0, 2]) if batch_first else y, *last]


@extractor(*(f"{operator}_cell" for operator in _CELLS))
def one_step(
    x: Value,
    hx: Value | tuple[Value, ...],
    w_ih: Value,
    w_hh: Value,
    node: SourceNode,
    b_ih: Value | None = None,
    b_hh: Value | None = None,
) -> Sequence[Value]:
    cell = _CELLS[node.operator.removesuffix("_cell")]
    states = [ops.Unsqueeze(state, [0]) for state in (hx if isinstance(hx, tuple) else [hx])]
    weights = [y for y in (w_ih, w_hh, b_ih, b_hh) if y is not None]
    _, *last = stacked_rnn(ops.Unsqueeze(x, [0]), states, [weights], cell, False)
    return [ops.Squeeze(state, [0]) for state in last]
