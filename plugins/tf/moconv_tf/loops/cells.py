"""Runs the loops that are exactly an LSTM or a GRU as the runtime's sequence ops."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import permutations
from typing import Any, Literal, NamedTuple

import numpy as np

from moconv import ops
from moconv.graph import Array, Value, constant, types
from moconv.lowerings.basics import size, slice_axis, transpose, vector
from moconv.lowerings.recurrent import Cell, Weights, recurrent
from moconv.plugin import Constant, Pattern
from moconv_tf.loops.counted import CountedLoop, outside
from moconv_tf.loops.linear_forms import Linear, NotLinearError, linear_form


def _of(op: Any, *inputs: Pattern | str, name: str = "") -> Pattern:
    return Pattern(op, *inputs, name=name, shared=True)


def _gated(gate: str, x: Pattern | str) -> Pattern:
    return _of(ops.Multiply, _of(ops.Sigmoid, gate), x)


_NEXT_CELL = _of(ops.Add, _gated("f", "c"), _gated("i", _of(ops.Tanh, "g")), name="next_c")
_LSTM = _gated("o", _of(ops.Tanh, _NEXT_CELL))
_REST = _of(ops.Subtract, Constant("one"), _of(ops.Sigmoid, "z"))
_GRU = _of(ops.Add, _gated("z", "h"), _of(ops.Multiply, _REST, _of(ops.Tanh, "n")))
_RESET = _gated("r", "kept")


class _Cell(NamedTuple):
    kind: Literal["lstm", "gru"]
    gates: Sequence[Linear]
    """In the op's order, with the hidden state and the input as their terms."""
    extra_bias: Sequence[Array] = ()


def as_sequence_op(loop: CountedLoop) -> list[Value] | None:
    for states in permutations(loop.states) if len(loop.states) in (1, 2) else ():
        h, next_h = loop.before(states[0]), loop.after(states[0])
        items = [*loop.filled.values(), *loop.overwritten.values()]
        if h.type is types.f32 and all(item is next_h for item in items):
            with suppress(NotLinearError):
                cell = _lstm(loop, *states) if states[1:] else _gru(loop, *states)
                if cell and (outputs := _run(loop, cell, states)):
                    return outputs
    return None


def _matches(pattern: Pattern, x: Value, loop: CountedLoop) -> Sequence[dict[str, Value]]:
    return list(pattern.matches(x.producer, loop.step)) if x.producer else []


def _lstm(loop: CountedLoop, h: int, c: int) -> _Cell | None:
    for bound in _matches(_LSTM, loop.after(h), loop):
        if bound["c"] is loop.before(c) and bound["next_c"] is loop.after(c):
            return _Cell("lstm", [linear_form(bound[gate]) for gate in "figo"])
    return None


def _gru(loop: CountedLoop, state: int) -> _Cell | None:
    """The reset gate scales either the hidden state, or its product with the weights."""
    h = loop.before(state)
    for bound in _matches(_GRU, loop.after(state), loop):
        if bound["h"] is not h or bound["one"].shape != () or bound["one"].array("1") != 1:
            continue
        z, n = linear_form(bound["z"]), linear_form(bound["n"])
        for term, matrix in n.terms.items():
            for reset in _matches(_RESET, term, loop) if h not in n.terms else ():
                r, others = (
                    linear_form(reset["r"]),
                    {x: w for x, w in n.terms.items() if x is not term},
                )
                if reset["kept"] is h:
                    return _Cell("gru", [z, r, n._replace(terms=others | {h: matrix})])
                inner = linear_form(reset["kept"])
                if inner.terms.keys() == {h} and np.array_equal(matrix, np.eye(len(n.bias))):
                    return _Cell(
                        "gru",
                        [z, r, n._replace(terms=others | inner.terms)],
                        [inner.bias],
                    )
    return None


def _run(loop: CountedLoop, cell: _Cell, states: Sequence[int]) -> list[Value] | None:
    h = loop.before(states[0])
    inputs = {x for gate in cell.gates for x in gate.terms} - {h}
    if len(inputs) != 1 or any(len(gate.bias) != h.dims[-1] for gate in cell.gates):
        return None
    (x,) = inputs
    if (sequence := _sequence_of(x, loop)) is None:
        return None
    sequence = transpose(sequence, [1, 0, 2])
    sequence, batch = slice_axis(sequence, 1, 0, loop.trips), size(sequence, 0)
    weights = [np.concatenate([gate.matrix_of(y).T for gate in cell.gates])[None] for y in (x, h)]
    bias = np.concatenate([*(gate.bias for gate in cell.gates), *cell.extra_bias])[None]
    hidden = len(cell.gates[0].bias)
    first = [
        ops.Broadcast(ops.Unsqueeze(loop.initial[at], [1]), vector(batch, 1, hidden))
        for at in states
    ]
    step = Cell(cell.kind, linear_before_reset=bool(cell.extra_bias))
    y, *last = recurrent(sequence, first, Weights(*map(constant, (*weights, bias))), [step])
    final = {at: ops.Squeeze(state, [1]) for at, state in zip(states, last, strict=True)}
    return loop.outputs(
        [final[at] for at in loop.states],
        [transpose(ops.Squeeze(y, [1]), [1, 0, 2])] * len(loop.filled),
        [ops.Unsqueeze(final[states[0]], [0])] * len(loop.overwritten),
    )


def _sequence_of(x: Value, loop: CountedLoop) -> Value | None:
    """The tensor of which x is the row at the count."""
    node = x.producer
    if (
        not (node and node.op is ops.Gather and node.inputs[2].tensor)
        or node.attributes["batch_dims"]
    ):
        return None
    is_counted = any(node.inputs[1] is loop.before(at) for at in loop.counters)
    return (
        outside(node.inputs[0], loop.outer)
        if is_counted and node.inputs[2].ints("the axis") == (0,)
        else None
    )
