"""Under which key a TF1 checkpoint holds each variable, as the graph's Savers tell."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from moconv import ConversionError
from moconv.source import SourceNode
from moconv_tf.files.checkpoint import Checkpoint
from moconv_tf.records import Records
from moconv_tf.tracing import run_by, through_identities


class Key(NamedTuple):
    name: str
    part: str = ""
    """For a partitioned variable, as `Checkpoint.tensor` takes it."""


class Savers:
    """A graph may have several, such as one that restores each variable from its moving average.

    The one with `restore_op` is the one that TensorFlow loads the model with.
    """

    def __init__(self, records: Records, restore_op: str, checkpoint: Checkpoint) -> None:
        producers = {name: node for node in records.nodes for name in node.outputs}
        self._checkpoint = checkpoint
        self._chosen = _keys(run_by(restore_op, records.nodes, records.controls), producers)
        self._all = _keys(records.nodes, producers)

    def key_of(self, variable: SourceNode) -> Key:
        name = variable.outputs[0]
        keys = self._chosen.get(name) or self._all.get(name) or [Key(variable.name)]
        present = {key.name: key for key in keys if key.name in self._checkpoint}
        if len(present) > 1:
            raise ConversionError(
                f"the graph's Savers restore it from different tensors, {sorted(present)}",
                advice="Convert the checkpoint's .meta file, which names the Saver to use.",
            )
        return next(iter(present.values()), keys[0])


def _keys(nodes: Iterable[SourceNode], producers: Mapping[str, SourceNode]) -> dict[str, list[Key]]:
    """For each variable that these nodes assign from a RestoreV2, what that reads."""
    found: dict[str, list[Key]] = {}
    for node in nodes:
        if node.operator not in ("Assign", "AssignVariableOp") or len(node.inputs) != 2:
            continue
        value = through_identities(node.inputs[1], producers, also=["Reshape"])
        if (restore := producers.get(value)) and restore.operator == "RestoreV2":
            names, parts = (_texts(producers, restore.inputs[at : at + 1]) for at in (1, 2))
            if names:  # as in any constant, the last text stands for those that are left out
                at = restore.outputs.index(value)
                key = Key(names[: at + 1][-1], ("", *parts[: at + 1])[-1])
                found.setdefault(node.inputs[0], []).append(key)
    return found


def _texts(producers: Mapping[str, SourceNode], names: Sequence[str]) -> Sequence[str]:
    return [
        text for x in names if x in producers for text in producers[x].attributes.get("texts", ())
    ]
