"""The runtime computes 64-bit types in 32 bits, and no other form makes up for that."""

import numpy as np

from moconv import ops
from moconv.builtin.ir.passes.origins import from_data
from moconv.builtin.ir.passes.placement import expansion
from moconv.errors import ConversionError
from moconv.graph import Graph, Node, Value, bodies, types
from moconv.graph.builder import build
from moconv.lowerings.basics import cast, require
from moconv.plugin import Options, body_replacement, graph_replacement

_WIDE_INTEGERS = (types.i64, types.u32, types.u64)
# Elsewhere, as in a slice's bound or a mask's fill, a huge number only means "beyond any other".
_EXACT = (
    ops.Add, ops.Subtract, ops.Multiply, ops.Divide, ops.Mod, ops.FloorMod, ops.MatMul, ops.Convert,
    ops.Gather, ops.GatherElements, ops.GatherND,
)  # fmt: skip
_PRODUCTS = (ops.BitwiseLeftShift, ops.Einsum, ops.MatMul, ops.Multiply, ops.Power, ops.ReduceProd)
_SUMS = (ops.Add, ops.CumSum, ops.ReduceSum, ops.Subtract)
_LARGEST_SAFE = 2.0**31 * (1 - 2**-7)
"""Just below the first integer that is too large, even if the estimate is made in bfloat16."""
_ACCUMULATING = (
    *ops.CONVOLUTIONS, ops.AvgPool, ops.CumSum, ops.Einsum, ops.MVN, ops.MatMul, ops.ReduceL1,
    ops.ReduceL2, ops.ReduceMean, ops.ReduceSum,
)  # fmt: skip
_LARGEST_HARMLESS_OFFSET = 256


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
        if value.tensor and value.type in _WIDE_INTEGERS:
            array = value.tensor.read()
            if array.size and not -(2**31) <= int(array.min()) <= int(array.max()) < 2**31:
                raise ConversionError(
                    f"{user} depends on a constant beyond 32 bits, which OpenVINO would cut short",
                    advice="Cut this part away with --input or --output.",
                )
    return graph


@body_replacement(
    "ir.wide-products",
    **expansion(after=["ir.refuse-wide-constants"], before=["ir.exact-integers"]),
)
def wide_products(graph: Graph) -> Graph:
    """A 64-bit product of data, and each sum after it, is estimated in floats and checked.

    The runtime keeps only the lowest 32 bits, as in a hash of token ids.
    """
    if not any(node.outputs[0].type in _WIDE_INTEGERS for node in graph.nodes_of(*_PRODUCTS)):
        return graph
    data, grown, changes = from_data(graph), set[Value](), {}
    for node in graph.nodes:
        y = node.outputs[0]
        follows_product = not grown.isdisjoint(node.inputs)
        if node.op in _PRODUCTS:
            may_overflow = y in data and not any(map(_is_zero_or_one, _factors(node)))
        else:
            may_overflow = follows_product and node.op in _SUMS
        if may_overflow and y.type in _WIDE_INTEGERS:
            (again,) = build(node.op, node.inputs, node.attributes)
            changes[y] = require(again, ops.Abs(_estimate(node)) < _LARGEST_SAFE)
        if y in changes or (follows_product and node.op is not ops.ShapeOf):
            grown.update(x for x in node.outputs if x.type in _WIDE_INTEGERS)
    return graph.substitute(changes)


def _factors(node: Node) -> list[Value]:
    return list(node.inputs) if node.op is ops.Multiply else []


def _is_zero_or_one(x: Value) -> bool:
    if x.tensor:
        return x.known is not None and bool(np.isin(x.known, (-1, 0, 1)).all())
    while (node := x.producer) and (node.op.reshapes or node.op is ops.Convert):
        x = node.inputs[0]
    return x.type is types.boolean


def _estimate(node: Node) -> Value:
    """The node's result in floats. The second input of a reduction names axes."""
    count = 1 if node.op in (ops.CumSum, *ops.REDUCTIONS) else len(node.inputs)
    floats = [cast(x, types.f32) for x in node.inputs[:count]]
    if node.op is ops.BitwiseLeftShift:
        return floats[0] * ops.Power(2, floats[1])
    if node.op is ops.Power:  # 0 to a negative power is 0
        return floats[0] ** ops.Maximum(floats[1], 0)
    return build(node.op, [*floats, *node.inputs[count:]], node.attributes)[0]


@body_replacement(
    "ir.refuse-float64",
    **expansion(before=["ir.round-quotients", "ir.infinite-divisors"]),
)
def refuse_float64(graph: Graph, options: Options) -> Graph:
    """Refuses a sum or a difference of data that the model has widened to float64.

    The runtime computes float64 in float32, which is what the model set out to avoid.
    """
    widenings = [node for node in graph.nodes_of(ops.Convert) if _widens(node)]
    if options.save.float64_as_float32 or not widenings:
        return graph
    data = from_data(graph)
    widened = {node.outputs[0] for node in widenings} & data
    for node in graph.nodes:
        if widened.isdisjoint(node.inputs):
            continue
        if _needs_float64(node):
            raise ConversionError(
                f"{node} works on data that the model has widened to float64, which OpenVINO "
                "computes in float32",
                advice="If that is precise enough, add --float64-as-float32. ONNX output keeps "
                "float64.",
            )
        widened.update(y for y in node.outputs if y.type is types.f64)
    return graph


def _widens(node: Node) -> bool:
    return node.inputs[0].type is types.f32 and node.outputs[0].type is types.f64


def _needs_float64(node: Node) -> bool:
    """Adding a small constant, such as an epsilon, cancels too few digits to matter."""
    if node.op in (ops.Add, ops.Subtract):
        offsets = [x.known for x in node.inputs if x.tensor and x.known is not None]
        return not any((np.abs(offset) <= _LARGEST_HARMLESS_OFFSET).all() for offset in offsets)
    inner = (other for body in bodies(node).values() for other in body.nodes)
    return node.op in _ACCUMULATING or any(
        other.outputs[0].type is types.f64 and _needs_float64(other) for other in inner
    )
