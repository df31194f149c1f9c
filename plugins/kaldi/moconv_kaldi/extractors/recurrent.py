"""The loop that runs a recurrence, and the cells that stand in one."""

from collections.abc import Sequence

from moconv import ConversionError, ops
from moconv.graph import Array, Ints, Tensor, Value
from moconv.lowerings.basics import concat, flip, pad_axis, size, slice_axis
from moconv.lowerings.loops import scan
from moconv.plugin import Body, Extractors
from moconv_kaldi.extractors.conventions import row, split, times, width

extractor = Extractors()


@extractor("Recurrence")
def recurrence(
    *inputs: Value, body: Body, delays: tuple[Ints, ...], backward: bool
) -> Sequence[Value]:
    """The inputs are the past rows of the body's first results, and then rows from outside.

    Each delay names such a result, and how far back the body reads it. A step computes as many
    rows as the shortest delay, since those cannot depend on each other.
    """
    carried, block = 1 + max(at for at, _ in delays), min(delay for _, delay in delays)
    pasts, sequences = inputs[:carried], inputs[carried:]
    rows = size(sequences[0], 0)

    def step(
        pasts: list[Value], pieces: list[Value], captured: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        results = body(
            *(_rows_back(pasts[at], delay, block) for at, delay in delays), *pieces, *captured
        )
        return [
            _with_newest(past, y, block) for past, y in zip(pasts, results, strict=False)
        ], results

    def into_blocks(x: Value) -> Value:
        x = flip(x, 0) if backward else x
        x = pad_axis(x, 0, 0, -rows % block) if block > 1 else x
        return ops.Reshape(x, [-1, block, width(x)])

    def from_blocks(y: Value) -> Value:
        y = ops.Reshape(y, [-1, width(y)])
        y = slice_axis(y, 0, 0, rows) if block > 1 else y
        return flip(y, 0) if backward else y

    _, results = scan(step, pasts, [into_blocks(x) for x in sequences], body.captured)
    return [from_blocks(y) for y in results]


def _rows_back(past: Value, delay: int, count: int) -> Value:
    return past if past.dims[0] == count else slice_axis(past, 0, -delay, count - delay or ops.END)


def _with_newest(past: Value, y: Value, count: int) -> Value:
    return y if past.dims[0] == count else concat([slice_axis(past, 0, count), y], 0)


def _lstm(
    gates: Sequence[Value],
    c: Value,
    peepholes: Sequence[Tensor] | Array,
    clip: float = 0,
    scales: Sequence[Value] = (),
) -> Value:
    """The gates are input, forget, cell and output; the peepholes and scales lack the cell's."""

    def gate(at: int, x: Value, cell: Value) -> Value:
        y = ops.Sigmoid(x + cell * row(peepholes[at], cell))
        return y * scales[at] if scales else y

    i, f, g, o = gates
    c = gate(1, f, c) * c + gate(0, i, c) * ops.Tanh(g)
    c = ops.Clamp(c, min=-clip, max=clip) if clip > 0 else c
    return concat([c, gate(2, o, c) * ops.Tanh(c)], 1)


@extractor("LstmCell")
def nnet1_lstm(x: Value, c: Value, *, peepholes: tuple[Tensor, ...], cell_clip: float) -> Value:
    g, i, f, o = split(x, *[width(c)] * 4)
    return _lstm((i, f, g, o), c, peepholes, cell_clip)


@extractor("LstmNonlinearityComponent")
def lstm_nonlinearity(x: Value, *, params: Tensor, use_dropout: bool = False) -> Value:
    if params.shape[0] != 3:
        raise ConversionError(f"it has {params.shape[0]} rows of peepholes, not 3")
    i, f, g, o, c, *scales = split(x, *[params.shape[1]] * 5, *[1] * (3 * use_dropout))
    return _lstm((i, f, g, o), c, params.read(), scales=scales)


def _gru(z: Value, h: Value, c: Value) -> Value:
    h = ops.Tanh(h)
    return concat([h, h + z * (c - h)], 1)


@extractor("GruNonlinearityComponent")
def gru_nonlinearity(x: Value, *, cell_dim: int, recurrent_dim: int, w_h: Tensor) -> Value:
    """Without a projection, the recurrent input is the cell itself."""
    if w_h.shape != (cell_dim, recurrent_dim):
        raise ConversionError(f"its <w_h> is {list(w_h.shape)}, not [{cell_dim}, {recurrent_dim}]")
    projected = [recurrent_dim] * (recurrent_dim != cell_dim)
    z, r, h, c, *s = split(x, cell_dim, recurrent_dim, cell_dim, cell_dim, *projected)
    return _gru(z, h + times(r * (s[0] if s else c), w_h), c)


@extractor("OutputGruNonlinearityComponent")
def output_gru_nonlinearity(x: Value, *, cell_dim: int, w_h: Tensor) -> Value:
    z, h, c = split(x, cell_dim, cell_dim, cell_dim)
    return _gru(z, h + c * row(w_h, c), c)
