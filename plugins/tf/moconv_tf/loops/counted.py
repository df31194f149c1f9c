"""A loop that counts from 0 to a limit. A list that it fills in order needs no copying."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from moconv import ops
from moconv.graph import Graph, Node, Value, types
from moconv.lowerings.basics import cast, pad_axis, slice_axis, vector
from moconv.lowerings.even_rows import unsteady_axes, with_even_rows
from moconv.lowerings.loops import Step, loop, trace_loop
from moconv_tf.own_ops import NewList, SetItem
from moconv_tf.uneven.values import SpreadBody


class CountedLoop(NamedTuple):
    """Carried values go by their positions."""

    step: Graph
    initial: Sequence[Value]
    outer: dict[Value, Value]
    """What each of the step's invariants stands for."""
    trips: Value
    counters: list[int]
    filled: dict[int, Value]
    """The new lists that get one item at each count, with that item."""
    overwritten: dict[int, Value]
    """The new lists of one item, which each iteration replaces."""

    def before(self, at: int) -> Value:
        return self.step.inputs[1 + at]

    def after(self, at: int) -> Value:
        return self.step.outputs[1 + at]

    @property
    def states(self) -> list[int]:
        lists = self.filled | self.overwritten
        return [
            at for at in range(len(self.initial)) if at not in self.counters and at not in lists
        ]

    def outputs(
        self, states: Sequence[Value], stacks: Sequence[Value], lasts: Sequence[Value]
    ) -> list[Value]:
        """The While's, from the last states, the stacked items, and the last items as lists."""
        results = {at: cast(self.trips, self.initial[at].type) for at in self.counters}
        results |= dict(zip([*self.states, *self.overwritten], [*states, *lasts], strict=True))
        for at, stack in zip(self.filled, stacks, strict=True):
            results[at] = _to_length(stack, self.initial[at], self.trips)
        return [results[at] for at in range(len(self.initial))]


def _to_length(stack: Value, items: Value, trips: Value) -> Value:
    """A list may be longer than its loop. The rest is zeros, of the shape that it declares."""
    assert items.producer is not None
    length, limit = items.producer.inputs[0], trips
    while limit.producer and limit.producer.op in (ops.Maximum, ops.Convert):
        limit = limit.producer.inputs[0]
    if limit is length:
        return stack
    stack = pad_axis(stack, 0, 0, ops.Maximum(cast(length, types.i64) - trips, 0))
    declared = ops.Select(trips > 0, 1, vector(1, *items.producer.attributes["item"]))
    return ops.Broadcast(stack, declared)


def as_counted(
    step: Graph, initial: Sequence[Value], captured: Sequence[Value]
) -> CountedLoop | None:
    count = len(initial)
    before, after = step.inputs[1 : 1 + count], step.outputs[1:]
    outer = dict(zip(step.inputs[1 + count :], captured, strict=True))
    counters = [at for at in range(count) if _counts(initial[at], before[at], after[at])]
    limits: dict[Value, None] = {}
    for test in _conjuncts(step.outputs[0]):
        node = test.producer
        if not (
            node and node.op is ops.Less and any(node.inputs[0] is after[at] for at in counters)
        ):
            return None
        if (limit := outside(node.inputs[1], outer)) is None or limit.shape != ():
            return None
        limits[limit] = None
    trips = ops.Maximum(reduce(ops.Minimum, [cast(x, types.i64) for x in limits]), 0)
    counted = CountedLoop(step, initial, outer, trips, counters, {}, {})
    for at in range(count):
        source, write = initial[at].producer, after[at].producer
        if not (source and source.op is NewList and write and write.op is SetItem):
            continue
        items, index, item = write.inputs
        if items is not before[at] or len(step.uses(items)) > 1 or len(step.uses(after[at])) > 1:
            continue
        if write.attributes["uneven"] and unsteady_axes(item, [*initial, *captured]):
            continue
        if any(index is before[counter] for counter in counters):
            counted.filled[at] = item
        elif _is(index, 0) and _is(source.inputs[0], 1):
            counted.overwritten[at] = item
    return counted


def _is(x: Value, number: int) -> bool:
    return x.tensor is not None and x.shape == () and x.array("a number").item() == number


def _counts(first: Value, before: Value, after: Value) -> bool:
    node = after.producer
    if not (first.type.is_integer and _is(first, 0) and node and node.op is ops.Add):
        return False
    return any(a is before and _is(b, 1) for a, b in (node.inputs, node.inputs[::-1]))


def _conjuncts(test: Value) -> list[Value]:
    pending, found = [test], []
    while pending:
        x = pending.pop()
        if x.producer and x.producer.op is ops.LogicalAnd:
            pending += x.producer.inputs
        else:
            found.append(x)
    return found


def outside(x: Value, outer: dict[Value, Value]) -> Value | None:
    """The same value before the loop, if it depends on nothing that the loop changes."""
    graph = Graph((), [x])
    nodes: list[Node] = graph.nodes
    leaves = {
        y for y in (x, *(y for node in nodes for y in node.inputs)) if not (y.producer or y.tensor)
    }
    if not leaves <= outer.keys() or any(node.op is ops.RandomUniform for node in nodes):
        return None
    return graph.substitute({y: outer[y] for y in leaves}).outputs[0]


def counted_loop(counted: CountedLoop, body: SpreadBody) -> list[Value]:
    kept = [*counted.states, *counted.overwritten]

    def step(number: Value, carried: Sequence[Value], captured: Sequence[Value]) -> Step:
        given = {at: Value(x.type, x.shape) for at in counted.filled for x in [counted.before(at)]}
        given |= {at: cast(number, counted.initial[at].type) for at in counted.counters}
        given |= dict(zip(kept, carried, strict=True))
        after = body(*(given[at] for at in range(len(given))), *captured)
        lasts = [ops.Unsqueeze(_item(after[at]), [0]) for at in counted.overwritten]
        states = [after[at] for at in counted.states]
        return Step([*states, *lasts], [_item(after[at]) for at in counted.filled])

    initial = [counted.initial[at] for at in kept]
    traced = trace_loop(step, initial, body.captured)
    carried, stacks = with_even_rows(*loop(traced, initial, body.captured, counted.trips))
    stacks = [slice_axis(stack, 0, 0, counted.trips) for stack in stacks]
    return counted.outputs(carried[: len(counted.states)], stacks, carried[len(counted.states) :])


def _item(items: Value) -> Value:
    assert items.producer is not None
    return items.producer.inputs[2]
