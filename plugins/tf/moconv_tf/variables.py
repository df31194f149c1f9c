"""Gives each variable its value from the checkpoint, never from its initializer."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from moconv import ConversionError
from moconv.graph import SourceFile
from moconv.source import SourceNode
from moconv_tf import operators
from moconv_tf.files.checkpoint import Checkpoint, find_prefix
from moconv_tf.files.containers import Container
from moconv_tf.main_op import MainOp
from moconv_tf.records import Records
from moconv_tf.savers import Key, Savers
from moconv_tf.tracing import refusal, with_port


def restore(records: Records, container: Container, named: Path | None) -> Sequence[SourceFile]:
    """Variables become constants, from any checkpoint that is `named`. Returns its files."""
    variables = [node for node in records.nodes if node.operator in operators.VARIABLES]
    if not variables:
        return []
    checkpoint = _checkpoint(container, named)
    key_of = _key_finder(records, container, checkpoint) if checkpoint else None
    main_op = MainOp(records, container.main_op)
    records.nodes = [node for node in records.nodes if node.operator not in operators.VARIABLES]
    for node in variables:
        name = restored = node.outputs[0]
        try:
            if name in records.assigned:
                raise ConversionError(
                    "the model changes this variable as it runs or loads, "
                    "and state is not supported",
                    advice="Export it for inference, with any state as inputs and outputs.",
                )
            if name in main_op.writes:
                records.nodes += main_op.assignment(name, f"{name}/restored")
                restored = f"{name}/restored"
            if not (checkpoint and key_of):
                raise ConversionError(
                    "it is a variable, whose value is not in the graph",
                    advice="Give --input-checkpoint.",
                )
            tensor = checkpoint.tensor(*key_of(node))
            _check_shape(node, tensor.shape)
            records.constants[restored] = tensor
        except ConversionError as error:
            records.nodes.append(refusal(node.name, error, [restored]))
    return checkpoint.files if checkpoint else []


def _checkpoint(container: Container, named: Path | None) -> Checkpoint | None:
    if named:
        return Checkpoint(find_prefix(named), beside=None)
    return Checkpoint(container.prefix, beside=container.file.path) if container.prefix else None


def _key_finder(
    records: Records, container: Container, checkpoint: Checkpoint
) -> Callable[[SourceNode], Key]:
    if container.objects is None:
        return Savers(records, container.restore_op, checkpoint).key_of
    keys = dict(_captured(container.graph, container.objects, checkpoint.keys_of_objects()))
    return lambda variable: Key(keys.get(variable.outputs[0], variable.name))


def _check_shape(node: SourceNode, stored: Sequence[int]) -> None:
    declared = node.attributes.get("shape")
    is_fixed = isinstance(declared, tuple) and all(isinstance(dim, int) for dim in declared)
    if declared and is_fixed and declared != stored:
        raise ConversionError(
            f"its shape is {list(declared)}, but that in the checkpoint is {list(stored)}",
            advice="Take the checkpoint that was saved with this graph.",
        )


def _captured(graph: Any, objects: Any, keys: Sequence[str]) -> Iterator[tuple[str, str]]:
    """TF2: a call's last inputs are the objects that its function is bound to."""
    bound = {entry.key: entry.value.bound_inputs for entry in objects.concrete_functions}
    for node in graph.node:
        if node.op in operators.CALLS:
            name = next((entry.value.func.name for entry in node.attr if entry.key == "f"), "")
            inputs = [edge for edge in node.input if edge[:1] != "^"]
            for edge, id in zip(reversed(inputs), reversed(bound.get(name, ())), strict=False):
                if 0 <= id < len(keys) and keys[id]:
                    yield with_port(edge), keys[id]
