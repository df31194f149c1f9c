"""The runtime computes 64-bit types in 32 bits, and no other form makes up for that."""

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.errors import ConversionError
from moconv.graph import Graph, Value, types
from moconv.plugin import graph_replacement

# Elsewhere, as in a slice's bound or a mask's fill, a huge number only means "beyond any other".
_EXACT = (
    ops.Add, ops.Subtract, ops.Multiply, ops.Divide, ops.Mod, ops.FloorMod, ops.MatMul, ops.Convert,
    ops.Gather, ops.GatherElements, ops.GatherND,
)  # fmt: skip


@graph_replacement("ir.refuse-wide-constants", **expansion(before=["ir.exact-integers"]))
def refuse_wide_constants(graph: Graph) -> Graph:
    """Refuses a model that computes with a constant beyond 32 bits.

    The runtime cuts 64-bit constants to 32 bits.
    """
    users: dict[Value, object] = {}  # one for each value, so that a shared constant is read once
    for name, value in zip(graph.output_names, graph.outputs, strict=True):
        users.setdefault(value, f"the output {name!r}")
    for body in graph.with_bodies():
        for node in body.nodes_of(*_EXACT):
            for value in node.inputs:
                users.setdefault(value, node)
    for value, user in users.items():
        _check(value, user)
    return graph


def _check(value: Value, user: object) -> None:
    if value.tensor and value.type in (types.i64, types.u32, types.u64):
        array = value.tensor.read()
        if array.size and not -(2**31) <= int(array.min()) <= int(array.max()) < 2**31:
            raise ConversionError(
                f"{user} depends on a constant beyond 32 bits, which OpenVINO would cut short. "
                "Cut this part away with --input or --output."
            )
