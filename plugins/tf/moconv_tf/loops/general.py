"""A While as the runtime's Loop."""

from collections.abc import Sequence

from moconv import ops
from moconv.graph import Graph, Value, types
from moconv.lowerings.basics import element_count, shape_of, unsqueeze
from moconv.lowerings.loops import Step, loop, trace_loop
from moconv_tf.own_ops import NewList
from moconv_tf.uneven.values import SpreadBody


def truth(x: Value) -> Value:
    """A scalar is true unless it is zero, and any other tensor unless it is empty."""
    if x.rank:
        return element_count(shape_of(x)) > 0
    return x if x.type is types.boolean else ~ops.Equal(x, 0)


def with_lists_shaped(initial: Sequence[Value], body: SpreadBody) -> list[Value]:
    """A new list may not know even its items' rank, which one run of the body shows."""
    lists = [at for at, x in enumerate(initial) if _may_be_new_list(x)]
    shaped = list(initial)
    if lists:
        after = body(*(Value(x.type, x.shape) for x in initial), *body.captured)
        for at in [at for at in lists if after[at].rank > 1]:
            # Convolutions need their channels to be known. Other sizes may change on reshaping.
            *others, last = after[at].dims[1:]
            item = (*[1] * len(others), last if isinstance(last, int) else 1)
            source = initial[at].producer
            shaped[at] = (
                NewList(*source.inputs, item=item)
                if source
                else unsqueeze(initial[at], range(1, after[at].rank))
            )
    return shaped


def _may_be_new_list(x: Value) -> bool:
    """A nameless input is one that an outer loop carries."""
    is_new = x.producer.op is NewList if x.producer else not (x.name or x.tensor)
    return is_new and x.rank == 1


def traced(initial: Sequence[Value], cond: SpreadBody, body: SpreadBody) -> Graph:
    def step(number: Value, carried: Sequence[Value], captured: Sequence[Value]) -> Step:
        after = body(*carried, *captured)
        return Step(after, goes_on=truth(cond(*after, *captured)[0]))

    return trace_loop(step, initial, body.captured)


def general_loop(step: Graph, initial: Sequence[Value], cond: SpreadBody) -> Sequence[Value]:
    return loop(step, initial, cond.captured, starts=truth(cond(*initial, *cond.captured)[0]))[0]
