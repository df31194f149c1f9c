"""Branches and loops, and the record that stands for what cannot be converted."""

from collections.abc import Sequence
from functools import partial

from moconv import ConversionError, ops
from moconv.graph import Value
from moconv.lowerings.control import conditional
from moconv.plugin import Body, Extractors
from moconv.source import SourceGraph, SourceNode
from moconv_tf.loops.cells import as_sequence_op
from moconv_tf.loops.counted import as_counted, counted_loop
from moconv_tf.loops.general import general_loop, traced, truth, with_lists_shaped
from moconv_tf.uneven.padded import Padded
from moconv_tf.uneven.values import Forms, SpreadBody, gathered, held, padded_of, spread

extractor = Extractors()

_DEEPEST_LOOPS = 5
"""A body is traced several times, so the time multiplies with each level."""


@extractor("If")
def if_(
    x: Value, *, then_branch: Body, else_branch: Body, equals: int | None = None
) -> Sequence[Value]:
    """With `equals`, it is one branch of a Case."""
    condition = truth(x) if equals is None else ops.Equal(x, equals)
    operands, captured = spread(then_branch.captured)
    results: list[Forms] = []

    def run(branch: Body, *operands: Value) -> list[Value]:
        outputs = branch(*gathered(operands, captured))
        results.append(spread(outputs)[1])
        return spread(
            [_ranked_like(y, *forms) for y, *forms in zip(outputs, *results, strict=True)]
        )[0]

    branches = partial(run, then_branch), partial(run, else_branch)
    outputs = conditional(condition, operands, *branches)
    if any(results[0]) and any(y.shape is None for y in outputs):  # the second branch writes first
        outputs = conditional(condition, operands, *branches)
    return gathered(outputs, results[0])


def _ranked_like(y: Value, *forms: Padded | None) -> Value:
    """A blank list learns the rank of its items from the branch that writes one."""
    padded = padded_of(y)
    return held(padded.with_rank(max(form.items.rank for form in forms if form))) if padded else y


@extractor("While")
def while_(*inputs: Value, cond: Body, body: Body, node: SourceNode) -> Sequence[Value]:
    if _depth(node) > _DEEPEST_LOOPS:
        raise ConversionError(f"its loops nest more than {_DEEPEST_LOOPS} deep")
    initial, forms = spread(inputs)
    return gathered(_loop(initial, SpreadBody(cond, forms), SpreadBody(body, forms)), forms)


def _loop(initial: Sequence[Value], cond: SpreadBody, body: SpreadBody) -> Sequence[Value]:
    initial = with_lists_shaped(initial, body)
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


@extractor("Refused", internal=True)
def refused(*inputs: Value, cause: str, advice: str) -> Value:
    raise ConversionError(cause, advice)
