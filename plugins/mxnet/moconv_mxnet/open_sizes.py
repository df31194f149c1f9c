"""Sizes that a symbol leaves to MXNet's inference, which takes them from a tensor's consumers."""

from collections import defaultdict
from collections.abc import Sequence

from moconv import ConversionError
from moconv.source import Plan, SourceNode, reachable

_OPEN = frozenset({0, -1})
_SAME_SHAPES = frozenset({
    "elemwise_add", "elemwise_sub", "elemwise_mul", "elemwise_div", "_plus", "_minus", "_mul",
    "_div", "_Plus", "_Minus", "_Mul", "_Div", "add_n", "ElementWiseSum",
})  # fmt: skip
_ROW_BY_ROW = frozenset({
    "Activation", "Convolution", "Dropout", "FullyConnected", "LayerNorm", "SliceChannel", "_copy",
    "_mul_scalar", "_plus_scalar", "_rminus_scalar", "sigmoid", "tanh",
})  # fmt: skip


def with_ranges_sized(nodes: Sequence[SourceNode]) -> list[SourceNode]:
    """An `_arange` with `infer_range` is as long as the tensor that it is combined with."""
    partners = {
        name: other
        for node in nodes
        if node.operator in _SAME_SHAPES
        for name, other in zip(node.inputs, reversed(node.inputs), strict=True)
        if name != other
    }

    def sized(node: SourceNode) -> SourceNode:
        is_open = node.attributes.get("infer_range") and "stop" not in node.attributes
        if node.operator != "_arange" or not is_open or node.outputs[0] not in partners:
            return node
        kept = {k: v for k, v in node.attributes.items() if k not in ("infer_range", "dtype")}
        inputs = [partners[node.outputs[0]]]
        return node._replace(operator="_contrib_arange_like", inputs=inputs, attributes=kept)

    return list(map(sized, nodes))


def check_start_states(plan: Plan) -> None:
    """A start state with a batch size of 0 is extracted with a size of 1.

    That is exact if it is only computed on row by row until a whole batch broadcasts it.
    """
    for step in plan.steps:
        for body in step.bodies.values():
            check_start_states(body)
    starts = [step.node for step in plan.steps if _has_open_size(step.node)]
    if not starts:
        return
    for node in starts:
        if not _OPEN.isdisjoint(node.attributes["shape"][2:]):
            raise _unknown_size(node.outputs[0])
    readers = defaultdict(list)
    for step in plan.steps:
        for name in (*step.node.inputs, *step.captures):
            readers[name].append(step.node)
    narrow: set[str] = set()

    def following(name: str) -> list[str]:
        narrow.add(name)
        passed: list[str] = []
        for node in readers[name]:
            if node.operator in _SAME_SHAPES:
                passed += node.outputs if narrow.issuperset(node.inputs) else ()
            elif node.operator in _ROW_BY_ROW and name not in node.inputs[1:]:
                passed += node.outputs
            elif node.operator != "RNN" or name in node.inputs[:2]:
                raise _unknown_size(name)
        if name in plan.outputs:
            raise _unknown_size(name)
        return passed

    reachable((node.outputs[0] for node in starts), following)


def _has_open_size(node: SourceNode) -> bool:
    is_filled = node.operator in ("_zeros", "_ones", "_full")
    return is_filled and not _OPEN.isdisjoint(node.attributes.get("shape", ()))


def _unknown_size(name: str) -> ConversionError:
    return ConversionError(
        f"the shape of {name!r} is left open, and nothing that reads it settles it",
        advice="Export the model with that shape, or make the tensor an input with --input.",
    )
