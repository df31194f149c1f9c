"""Forms of Loop and If that OpenVINO's CPU runtime computes correctly."""

from collections.abc import Sequence

from moconv import ops
from moconv.builtin.ir.passes.barriers import barrier
from moconv.builtin.ir.passes.placement import guard
from moconv.graph import Graph, Node, Value
from moconv.graph.builder import build
from moconv.lowerings.basics import full
from moconv.lowerings.control import conditional
from moconv.plugin import op_replacement


@op_replacement(
    "ir.loop-input-views", ops.Loop, **guard(after=["ir.computed-axes", "ir.deep-crops"], once=True)
)
def loop_input_views(node: Node) -> Sequence[Value] | None:
    """A loop's body copies each input that it takes a view of, or passes on.

    The runtime computes in place through the view, which spoils that input or a carried value.
    """
    body: Graph = node.attributes["body"]
    viewed = [x for x in body.inputs if any(_may_be_view(use, x) for use in body.uses(x))]
    if not viewed:
        return None
    inputs = {x: Value(x.type, x.shape, known=x.known) for x in viewed}
    copies = {old: barrier(x) for old, x in inputs.items()}
    body = Graph([inputs.get(x, x) for x in body.inputs], body.substitute(copies).outputs)
    return ops.Loop(*node.inputs, **node.attributes | {"body": body})


def _may_be_view(node: Node | None, x: Value) -> bool:
    """A result that is an input may be overwritten before it is carried on."""
    if node is None:
        return True
    if node.inputs[0] is not x:
        return False
    if node.op in (ops.Gather, ops.Slice):
        return all(index.tensor for index in node.inputs[1:])
    return node.op.reshapes or node.op in (ops.Split, ops.VariadicSplit, ops.Transpose)


@op_replacement("ir.idle-loops", ops.Loop, **guard(once=True))
def idle_loops(node: Node) -> Sequence[Value] | None:
    """A Loop that may have no iterations is put into an If.

    Without iterations it fails, or gives the rows of an earlier call.
    """
    if node.attributes["sliced"]:
        return None
    trips, starts, *operands = node.inputs
    carried = node.attributes["carried"]

    def run(trips: Value, *operands: Value) -> Sequence[Value]:
        return ops.Loop(trips, True, *operands, **node.attributes)

    def skip(trips: Value, *operands: Value) -> Sequence[Value]:
        rows = [
            full([dim if isinstance(dim, int) else 1 for dim in y.dims], 0, y.type)
            for y in node.outputs[carried:]
        ]
        return [*operands[:carried], *rows]

    return conditional(starts & ~ops.Equal(trips, 0), [trips, *operands], run, skip)


@op_replacement("ir.body-results", ops.If, ops.Loop, **guard(after=["ir.idle-loops"], once=True))
def body_results(node: Node) -> Sequence[Value]:
    """Each result of an If or a Loop passes a Slice of the whole, with computed bounds.

    At dynamic shapes, the runtime may resize its memory for a later tensor before it is read. It
    waits at such a Slice.
    """
    return [
        ops.Slice(y, [0] * y.rank, ops.ShapeOf(y) + 1, [1] * y.rank, range(y.rank))
        if y.shape
        else y
        for y in build(node.op, node.inputs, node.attributes)
    ]
