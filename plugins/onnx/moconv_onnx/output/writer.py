"""Assembles the model's file. The weights go first, so that none is ever held in memory."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from moconv import ConversionError
from moconv.background import in_background
from moconv.formats import SaveOptions
from moconv.graph import Graph, UniqueNames
from moconv.protobuf import field_head
from moconv_onnx.files.schema import SCHEMA
from moconv_onnx.output.graphs import main_graph
from moconv_onnx.output.initializers import Initializers
from moconv_onnx.output.native import IR_VERSION, OPSET

LARGEST_FILE = 2**31 - 1
"""Protobuf's limit."""
_GRAPH_FIELD = 7
_SIZE_WIDTH = 5


def write(
    graph: Graph,
    name: str,
    file: BinaryIO,
    data: BinaryIO,
    *,
    paths: Sequence[Path],
    options: SaveOptions,
    advance: Callable[[int], None],
) -> None:
    graph = graph.without_empty_starts()
    names = UniqueNames([*(x.name for x in graph.inputs), *graph.output_names])
    initializers = Initializers(names.new, graph, options.compress_to_fp16)
    content = main_graph(graph, _as_text(name), names, initializers)
    model = SCHEMA.new(
        "Model",
        ir_version=IR_VERSION,
        producer_name="moconv",
        opset_import=[{"version": OPSET}],
        metadata_props=[{"key": key, "value": str(x)} for key, x in _metadata(graph).items()],
    )
    is_large = initializers.size + content.ByteSize() + model.ByteSize() > LARGEST_FILE
    file.write(model.SerializeToString())
    place = file.tell()
    start = place + file.write(field_head(_GRAPH_FIELD, 0, _SIZE_WIDTH))
    with in_background(file) as inside, in_background(data) as outside:
        initializers.write(inside, advance, (paths[1].name, outside) if is_large else None)
    file.write(content.SerializeToString())
    if (end := file.tell()) > LARGEST_FILE:
        raise ConversionError(
            "the graph takes over 2 GB without its weights", advice="Save it as IR."
        )
    file.seek(place)
    file.write(field_head(_GRAPH_FIELD, end - start, _SIZE_WIDTH))
    file.seek(end)


def _as_text(name: str) -> str:
    """A file's name may hold bytes that are no letters."""
    return name.encode(errors="replace").decode()


def _metadata(graph: Graph) -> dict[str, int | str]:
    sections = {
        **graph.metadata,
        "layout": graph.layouts,
        "state": {name: state.next for name, state in graph.states.items()},
        "first_state": {name: state.first for name, state in graph.states.items() if state.first},
    }
    return {
        f"{title}.{key}": x for title, section in sections.items() for key, x in section.items()
    }
