"""Finds the lists that may be uneven, by how the model reads them."""

from collections.abc import Iterator, Mapping, Sequence

from moconv.graph import Tensor
from moconv.source import SourceGraph, SourceNode, inverted, reachable

_CREATING = ("EmptyTensorList", "TensorArrayV3", "TensorListFromTensor", "TensorListReserve")
_WRITING = ("TensorArrayWriteV3", "TensorListPushBack", "TensorListSetItem")
_SCATTERING = ("TensorArrayScatterV3", "TensorListScatterIntoExistingList")
_GATHERING = ("TensorArrayGatherV3", "TensorListGather")
_READING = ("TensorArrayConcatV3", "TensorArrayReadV3", "TensorListConcatV2", "TensorListGetItem")


def with_uneven_lists(
    nodes: list[SourceNode], constants: Mapping[str, Tensor], outputs: Sequence[str]
) -> list[SourceNode]:
    """Give `is_uneven` to the nodes that create a list which is written, read and never stacked.

    TensorFlow stacks only items of one shape, so all other lists can be plain tensors.
    """
    every = list(_with_inner(nodes))
    if not any(node.operator in _WRITING for node in every):
        return nodes
    pairs = [pair for node in every for pair in _passed_on(node)]
    links = inverted([(a, [b]) for a, b in pairs] + [(b, [a]) for a, b in pairs])

    def versions(lists: Sequence[str]) -> set[str]:
        return set(reachable(lists, lambda name: links.get(name, ())))

    def taken_by(*operators: str) -> set[str]:
        return versions([_list_of(node) for node in every if node.operator in operators])

    ranges = {node.outputs[0] for node in every if node.operator == "Range"}
    stacked = [_list_of(node) for node in every if _stacks(node, ranges, constants)]
    uneven = taken_by(*_WRITING) & taken_by(*_READING, *_GATHERING)
    uneven -= versions([*stacked, *outputs])
    return [_marked(node, uneven) for node in nodes] if uneven else nodes


def _bodies(node: SourceNode) -> dict[str, SourceGraph]:
    return {key: x for key, x in node.attributes.items() if isinstance(x, SourceGraph)}


def _with_inner(nodes: Sequence[SourceNode]) -> Iterator[SourceNode]:
    for node in nodes:
        yield node
        if node.operator in ("If", "While"):
            for body in _bodies(node).values():
                yield from _with_inner(body.nodes)


def _list_of(node: SourceNode) -> str:
    """A TensorArray's contents travel with its flow, which is the last input."""
    return "".join(node.inputs[-1:] if "TensorArray" in node.operator else node.inputs[:1])


def _passed_on(node: SourceNode) -> Iterator[tuple[str, str]]:
    """Pairs of tensors that are versions of one list, if either is a list."""
    if node.operator in _WRITING + _SCATTERING:
        yield _list_of(node), node.outputs[0]
    elif node.operator in ("Identity", "IdentityN", "StopGradient", "While"):
        yield from zip(node.inputs, node.outputs, strict=False)
    for key, body in _bodies(node).items():
        yield from zip([port.name for port in body.inputs], node.outputs, strict=False)
        if key != "cond":
            yield from zip(body.outputs, node.outputs, strict=False)


def _stacks(node: SourceNode, ranges: set[str], constants: Mapping[str, Tensor]) -> bool:
    """TF1 stacks a list by gathering a range from it, which freezing may have folded."""
    if node.operator != "TensorArrayGatherV3" or len(node.inputs) < 2:
        return node.operator == "TensorListStack"
    if tensor := constants.get(node.inputs[1]):
        indices = tensor.read().ravel().tolist()
        return bool(indices == list(range(len(indices))))
    return node.inputs[1] in ranges


def _marked(node: SourceNode, uneven: set[str]) -> SourceNode:
    changes: dict[str, object] = {
        key: body._replace(nodes=[_marked(inner, uneven) for inner in body.nodes])
        for key, body in _bodies(node).items()
    }
    if node.operator in _CREATING and not uneven.isdisjoint(node.outputs):
        changes["is_uneven"] = not node.attributes.get("identical_element_shapes")
    return node._replace(attributes={**node.attributes, **changes}) if changes else node
