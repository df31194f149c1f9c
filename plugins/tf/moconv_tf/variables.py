"""Gives each variable its value from the checkpoint, never from its initializer."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from moconv import ConversionError
from moconv.graph import SourceFile
from moconv.source import SourceNode
from moconv_tf import operators
from moconv_tf.files.checkpoint import Checkpoint
from moconv_tf.files.containers import Container
from moconv_tf.records import Records
from moconv_tf.tracing import refusal, through_identities, with_port

_NO_CHECKPOINT = "it is a variable, whose value is not in the graph. Give --input-checkpoint."
_ASSIGNED = (
    "the model changes this variable as it runs, and state is not supported. Export it for "
    "inference, with any state as inputs and outputs."
)


def restore(records: Records, container: Container, prefix: Path | None) -> Sequence[SourceFile]:
    """Variables become constants. Returns the files that hold them."""
    variables = [node for node in records.nodes if node.operator in operators.VARIABLES]
    if not variables:
        return []
    records.nodes = [node for node in records.nodes if node.operator not in operators.VARIABLES]
    if prefix is None:
        records.nodes += [refusal(node.name, _NO_CHECKPOINT) for node in variables]
        return []
    checkpoint = Checkpoint(prefix)
    if container.objects is None:
        keys = dict(_restored_by_savers(records.nodes))
    else:
        keys = dict(_captured(container.graph, container.objects, checkpoint.keys_of_objects()))
    for node in variables:
        try:
            if (name := node.outputs[0]) in records.assigned:
                raise ConversionError(_ASSIGNED)
            tensor = checkpoint.tensor(*keys.get(name, (node.name, "")))
            _check_shape(node, tensor.shape)
            records.constants[name] = tensor
        except ConversionError as error:
            records.nodes.append(refusal(node.name, error))
    return checkpoint.files


def _check_shape(node: SourceNode, stored: Sequence[int]) -> None:
    declared = node.attributes.get("shape")
    is_fixed = isinstance(declared, tuple) and all(isinstance(dim, int) for dim in declared)
    if declared and is_fixed and declared != stored:
        raise ConversionError(
            f"its shape is {list(declared)}, but that in the checkpoint is {list(stored)}. "
            "Take the checkpoint that was saved with this graph."
        )


def _restored_by_savers(nodes: Sequence[SourceNode]) -> Iterator[tuple[str, tuple[str, str]]]:
    """TF1: each variable, with the key and the part that a RestoreV2 assigns to it."""
    producers = {name: node for node in nodes for name in node.outputs}
    for node in nodes:
        if node.operator not in ("Assign", "AssignVariableOp") or len(node.inputs) != 2:
            continue
        value = through_identities(node.inputs[1], producers)
        if (restore := producers.get(value)) and restore.operator == "RestoreV2":
            keys, parts = (_texts(producers, restore.inputs[at : at + 1]) for at in (1, 2))
            if keys:  # as in any constant, the last text stands for those that are left out
                at = restore.outputs.index(value)
                yield node.inputs[0], (keys[: at + 1][-1], ("", *parts[: at + 1])[-1])


def _texts(producers: Mapping[str, SourceNode], names: Sequence[str]) -> Sequence[str]:
    return [
        text for x in names if x in producers for text in producers[x].attributes.get("texts", ())
    ]


def _captured(
    graph: Any, objects: Any, keys: Sequence[str]
) -> Iterator[tuple[str, tuple[str, str]]]:
    """TF2: a call's last inputs are the objects that its function is bound to."""
    bound = {entry.key: entry.value.bound_inputs for entry in objects.concrete_functions}
    for node in graph.node:
        if node.op in operators.CALLS:
            name = next((entry.value.func.name for entry in node.attr if entry.key == "f"), "")
            inputs = [edge for edge in node.input if edge[:1] != "^"]
            for edge, id in zip(reversed(inputs), reversed(bound.get(name, ())), strict=False):
                if 0 <= id < len(keys) and keys[id]:
                    yield with_port(edge), (keys[id], "")
