"""Control flow."""

from collections.abc import Sequence
from functools import partial, reduce

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, constant
from moconv.graph.dims import normal_axis
from moconv.lowerings.basics import flip, move_axis, scalar, slice_axis, unsqueeze
from moconv.lowerings.control import conditional
from moconv.lowerings.even_rows import with_even_rows
from moconv.lowerings.loops import Step, loop, scan, trace_loop
from moconv.plugin import Body, Extractors
from moconv_onnx.sequences.values import Forms, either, gathered, spread

extractor = Extractors()


@extractor("If")
def if_(condition: Value, *, then_branch: Body, else_branch: Body) -> Sequence[Value]:
    if condition.tensor:
        branch = then_branch if scalar(condition).array("the condition") else else_branch
        return branch(*branch.captured)
    operands, captured = spread(then_branch.captured)
    results: list[Forms] = []

    def run(branch: Body, *operands: Value) -> list[Value]:
        tensors, forms = spread(branch(*gathered(operands, captured)), may_change=True)
        results.append(forms)
        return tensors

    outputs = conditional(condition, operands, partial(run, then_branch), partial(run, else_branch))
    return gathered(outputs, reduce(either, results))


@extractor("Loop")
def loop_(
    trips: Value | None = None, condition: Value | None = None, *values: Value, body: Body
) -> Sequence[Value]:
    initial, forms = spread(values, may_change=True)
    invariants, captured = spread(body.captured)

    def step(number: Value, carried: Sequence[Value], kept: Sequence[Value]) -> Step:
        nonlocal forms
        counters = zip((number, constant(True)), body.inputs, strict=False)
        outputs = body(
            *(unsqueeze(x, range(len(port.shape or ()))) for x, port in counters),
            *gathered(carried, forms),
            *gathered(kept, captured),
        )
        after, forms_after = spread(outputs[1 : 1 + len(values)], may_change=True)
        forms = either(forms, forms_after)
        return Step(after, outputs[1 + len(values) :], scalar(_first(outputs)))

    count = constant(ops.END) if trips is None else scalar(trips)
    count = ops.Select(count < ops.END, ops.Maximum(count, 0), -1)  # the largest means no limit
    starts = constant(True) if condition is None else scalar(condition)
    traced = trace_loop(step, initial, invariants)
    last, stacks = with_even_rows(*loop(traced, initial, invariants, count, starts))
    has_run = starts & ~ops.Equal(count, 0)
    if not (has_run.tensor and has_run.array("the condition")):
        stacks = [slice_axis(stack, 0, 0, ops.Select(has_run, ops.END, 0)) for stack in stacks]
    return [*gathered(last, forms), *stacks]


def _first(outputs: Sequence[Value]) -> Value:
    if not outputs:
        raise ConversionError("its body gives no condition")
    return outputs[0]


@extractor("Scan", since=9)
def scan_(
    *inputs: Value,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
) -> Sequence[Value]:
    states, sequences = _apart(inputs, num_scan_inputs)
    sequences = [
        _turned(move_axis(x, normal_axis(axis, x.rank), 0), is_backward)
        for x, axis, is_backward in _each(sequences, scan_input_axes, scan_input_directions)
    ]
    last, stacks = _scanned(body, states, sequences, spread(body.captured)[0])
    stacks = [
        move_axis(_turned(y, is_backward), 0, axis)
        for y, axis, is_backward in _each(stacks, scan_output_axes, scan_output_directions)
    ]
    return [*last, *stacks]


@extractor("Scan", since=8)
def scan_batches(
    lengths: Value | None = None,
    *inputs: Value,
    body: Body,
    num_scan_inputs: int,
    directions: Ints = (),
) -> Sequence[Value]:
    if lengths is not None or not inputs:
        raise ConversionError(
            "sequence_lens is not supported", advice="Export it at opset 9 or later."
        )

    def one(
        _: list[Value], rows: list[Value], kept: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        states, sequences = _apart(rows, num_scan_inputs)
        sequences = [
            _turned(x, is_backward) for x, _, is_backward in _each(sequences, (), directions)
        ]
        last, stacks = _scanned(body, states, sequences, kept)
        return [], [*last, *stacks]

    return scan(one, [], inputs, spread(body.captured)[0])[1]


def _apart(inputs: Sequence[Value], count: int) -> tuple[Sequence[Value], Sequence[Value]]:
    if not 0 < count <= len(inputs):
        raise ConversionError(f"num_scan_inputs must be 1 to {len(inputs)}, not {count}")
    return inputs[:-count], inputs[-count:]


def _each(values: Sequence[Value], axes: Ints, directions: Ints) -> list[tuple[Value, int, int]]:
    zeros = (0,) * len(values)
    if {len(axes or zeros), len(directions or zeros)} != {len(values)}:
        raise ConversionError(f"it needs {len(values)} axes and directions, one for each tensor")
    return list(zip(values, axes or zeros, directions or zeros, strict=True))


def _turned(x: Value, is_backward: int) -> Value:
    return flip(x, 0) if is_backward else x


def _scanned(
    body: Body, states: Sequence[Value], sequences: Sequence[Value], invariants: Sequence[Value]
) -> tuple[Sequence[Value], Sequence[Value]]:
    _, captured = spread(body.captured)

    def step(
        carried: list[Value], rows: list[Value], kept: list[Value]
    ) -> tuple[list[Value], list[Value]]:
        outputs = body(*carried, *rows, *gathered(kept, captured))
        if len(outputs) < len(carried):
            raise ConversionError("its body does not give every state")
        return outputs[: len(carried)], outputs[len(carried) :]

    return with_even_rows(*scan(step, states, sequences, invariants))
