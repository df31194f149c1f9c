"""Branches and loops, and the record that stands for what cannot be converted."""

from collections.abc import Sequence

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings.control import conditional
from moconv.plugin import Body, Extractors
from moconv.source import SourceGraph, SourceNode
from moconv_tf.loops.cells import as_sequence_op
from moconv_tf.loops.counted import as_counted, counted_loop
from moconv_tf.loops.general import general_loop, traced, truth, with_lists_shaped

extractor = Extractors()

_DEEPEST_LOOPS = 5
"""A body is traced several times, so the time multiplies with each level."""


@extractor("If")
def if_(
    x: Value, *, then_branch: Body, else_branch: Body, equals: int | None = None
) -> Sequence[Value]:
    """With `equals`, it is one branch of a Case."""
    condition = truth(x) if equals is None else ops.Equal(x, equals)
    return conditional(condition, then_branch.captured, then_branch, else_branch)


@extractor("While")
def while_(*inputs: Value, cond: Body, body: Body, node: SourceNode) -> Sequence[Value]:
    if _depth(node) > _DEEPEST_LOOPS:
        raise ConversionError(f"its loops nest more than {_DEEPEST_LOOPS} deep")
    initial = with_lists_shaped(inputs, body)
    step = traced(initial, cond, body)
    if counted := as_counted(step, initial, body.captured):
        return as_sequence_op(counted) or counted_loop(counted, body)
    return general_loop(step, initial, cond)


def _depth(node: SourceNode) -> int:
    bodies = [
        x for key, x in node.attributes.items() if isinstance(x, SourceGraph) and key != "cond"
    ]
    inner = max((_depth(other) for body in bodies for other in body.nodes), default=0)
    return inner + (node.operator == "While")


@extractor("Refused")
def refused(*inputs: Value, reason: str) -> Value:
    raise ConversionError(reason)
