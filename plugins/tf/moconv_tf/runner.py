"""Runs a model in TensorFlow for `moconv verify`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def run(
    model: Path,
    inputs: dict[str, Any],
    outputs: list[str],
    options: dict[str, Any],
    *,
    files: list[str],
    facts: dict[str, list[str]],
) -> dict[str, Any]:
    file, *others = map(Path, files)
    (container,) = facts["container"]
    checkpoint = next((str(x.with_suffix("")) for x in others if x.suffix == ".index"), None)
    keys: dict[str, str] = {}
    if container == "SavedModel":
        meta, keys, checkpoint = _from_saved_model(file, options, checkpoint)
    elif container == "MetaGraph":
        meta = _parsed(file, tf.compat.v1.MetaGraphDef())
    else:
        meta = tf.compat.v1.MetaGraphDef(graph_def=_parsed(file, tf.compat.v1.GraphDef()))
    for node in meta.graph_def.node:
        node.device = ""
        node.attr.pop("_output_shapes", None)
        if node.op == "Placeholder":  # the user may have changed its sizes
            node.attr.pop("shape", None)
    with tf.Graph().as_default() as imported, tf.compat.v1.Session() as session:
        tf.import_graph_def(meta.graph_def, name="")
        if checkpoint and (saver := meta.saver_def).restore_op_name:
            session.run(saver.restore_op_name, {saver.filename_tensor_name: checkpoint})
        elif checkpoint:
            _restore_by_name(session, checkpoint)
        if container == "SavedModel" and (main_op := _main_op(meta)):
            session.run(main_op)
        find = _finder(imported, keys)
        fetched = {name: x for name in outputs if (x := find(name)) is not None}
        results: dict[str, Any] = session.run(fetched, {find(k): x for k, x in inputs.items()})
        return results


def _parsed(file: Path, proto: Any) -> Any:
    if file.suffix.lower() == ".pbtxt":
        return text_format.Parse(file.read_text("utf-8-sig"), proto)
    return proto.FromString(file.read_bytes())


def _from_saved_model(
    file: Path, options: dict[str, Any], checkpoint: str | None
) -> tuple[Any, dict[str, str], str | None]:
    """Its MetaGraph, the tensor of each of the signature's keys, and what is left to restore."""
    tags = options.get("saved_model_tags") or "serve"
    tags = {x.strip() for x in tags.split(",")} if isinstance(tags, str) else set(tags)
    graphs = _parsed(file, saved_model_pb2.SavedModel()).meta_graphs
    meta = next((x for x in graphs if set(x.meta_info_def.tags) == tags), graphs[0])
    names = [name for name in meta.signature_def if not name.startswith("__saved")]
    name = options.get("signature") or (names[0] if len(names) == 1 else "serving_default")
    inputs, outputs = {}, {}
    if meta.HasField("object_graph_def"):
        loaded = tf.saved_model.load(str(file.parent), list(meta.meta_info_def.tags))
        function = loaded.signatures[name]
        frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)
        meta, checkpoint = tf.compat.v1.MetaGraphDef(graph_def=frozen.graph.as_graph_def()), None
        inputs = {key: frozen.inputs[at].name for at, key in enumerate(function._arg_keywords)}
        keys = sorted(function.structured_outputs)
        outputs = {key: frozen.outputs[at].name for at, key in enumerate(keys)}
    elif name in names:
        signature = meta.signature_def[name]
        inputs, outputs = (
            {key: x.name for key, x in side.items()}
            for side in (signature.inputs, signature.outputs)
        )
    outputs = {key + "_output" * (key in inputs): x for key, x in outputs.items()}
    return meta, {**inputs, **outputs}, checkpoint


def _main_op(meta: Any) -> str | None:
    if "__saved_model_init_op" in meta.signature_def:
        return str(
            meta.signature_def["__saved_model_init_op"].outputs["__saved_model_init_op"].name
        )
    lists = (
        meta.collection_def[key].node_list for key in ("saved_model_main_op", "legacy_init_op")
    )
    return next((name for nodes in lists for name in nodes.value), None)


def _restore_by_name(session: Any, checkpoint: str) -> None:
    reader = tf.train.load_checkpoint(checkpoint)
    for op in session.graph.get_operations():
        if op.type in ("Variable", "VariableV2", "VarHandleOp") and reader.has_tensor(op.name):
            value, (variable,) = reader.get_tensor(op.name), op.outputs
            if op.type == "VarHandleOp":
                session.run(tf.raw_ops.AssignVariableOp(resource=variable, value=value))
            else:
                session.run(tf.raw_ops.Assign(ref=variable, value=value))


def _finder(graph: Any, keys: dict[str, str]) -> Any:
    """Inlining puts the callers' names in front of a function's own."""
    by_ending: dict[str, list[Any]] = {}
    for op in graph.get_operations():
        parts = op.name.split("/")
        for tensor in op.outputs if graph.is_fetchable(op) else ():
            for start in range(len(parts) if tensor.dtype.is_numpy_compatible else 0):
                if not start or "PartitionedCall" in parts[start - 1]:
                    ending = f"{'/'.join(parts[start:])}:{tensor.value_index}"
                    by_ending.setdefault(ending, []).append(tensor)

    def find(name: str) -> Any:
        name = keys.get(name, name)
        found = by_ending.get(name, [])
        return found[0] if len(found) == 1 else next((x for x in found if x.name == name), None)

    return find
