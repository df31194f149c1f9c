"""Reads a TensorFlow model into source records."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from moconv import UsageError
from moconv.source import Port, SourceGraph, SourceModel, SourceNode
from moconv_tf import ends, variables
from moconv_tf.files.containers import open_container
from moconv_tf.nesting import nested
from moconv_tf.records import Records
from moconv_tf.tracing import ancestors, node_of, with_port
from moconv_tf.uneven.finding import with_uneven_lists

_DETECTIONS = ("detection_boxes", "detection_classes", "detection_scores", "num_detections")


class Options(NamedTuple):
    signature: str | None = None
    saved_model_tags: str | Sequence[str] | None = None
    input_checkpoint: str | PathLike[str] | None = None
    detection_output: bool = False


def read(path: Path, **given: Any) -> SourceModel:
    options = Options(**given)
    tags = options.saved_model_tags
    tags = [tag.strip() for tag in tags.split(",")] if isinstance(tags, str) else tags
    container = open_container(path, options.signature, tags)
    protos = container.graph.node[:]
    if container.objects is not None:
        protos = ends.needed_by(container.signature, container.main_op, protos)
    records = Records(container.graph, container.file, protos)
    if container.signature is None:
        inputs, outputs = ends.of_graph(records)
    else:
        inputs, outputs = ends.of_signature(records, container.signature)
    checkpoint = None if options.input_checkpoint is None else Path(options.input_checkpoint)
    files = [container.file, *variables.restore(records, container, checkpoint)]
    keys = {*outputs, *(port.name for port in inputs)}

    others = [port for port in records.inputs if port not in inputs]

    def normalize(chosen: Sequence[Port], outputs: Sequence[str]) -> SourceModel:
        nodes = nested(records, {port.name for port in chosen}, outputs)
        nodes = with_uneven_lists(nodes, records.constants, outputs)
        needed = ancestors(nodes, outputs) if others else {}
        ports = [*inputs, *(port for port in others if port.name in needed)]
        if options.detection_output:
            nodes = [*nodes, _detection_output(outputs)]
            outputs = nodes[-1].outputs
        return SourceModel(SourceGraph(nodes, ports, outputs, records.constants), files)

    listed = [SourceNode(node_of(name), "Placeholder", (), [name], {}) for name, *_ in others]
    graph = SourceGraph([*records.nodes, *listed], inputs, outputs, records.constants)
    declared = ends.declared_outputs(container.signature).get
    return SourceModel(
        graph, files, declared, lambda x: x if x in keys else with_port(x), normalize
    )


def _detection_output(outputs: Sequence[str]) -> SourceNode:
    found = {node_of(name).rpartition("/")[2]: name for name in outputs}
    if not found.keys() >= set(_DETECTIONS):
        raise UsageError(
            f"--detection-output needs the outputs {list(_DETECTIONS)}, not {list(outputs)}"
        )
    inputs = [found[name] for name in _DETECTIONS]
    return SourceNode("detection_output", "DetectionOutput", inputs, ["detection_output"], {})
