"""Reads an ONNX file into source records."""

from pathlib import Path

from moconv import ConversionError
from moconv.graph import SourceFile
from moconv.source import Port, SourceModel
from moconv_onnx.files.schema import SCHEMA
from moconv_onnx.files.tensors import TensorReader
from moconv_onnx.functions import LocalFunctions
from moconv_onnx.records import GraphReader, opsets_of, port


def read(path: Path) -> SourceModel:
    file = SourceFile(path)
    model = SCHEMA.read(file, "Model")
    if not model.HasField("graph") or not model.opset_import:
        raise ConversionError(
            "the file holds no graph, or does not say which opset it uses",
            advice="It may be cut short: download or export it again.",
        )
    tensors = TensorReader(file)
    graph = GraphReader(opsets_of(model), tensors, LocalFunctions(model)).graph(model.graph)

    def declared(name: str) -> Port | None:
        infos = (*model.graph.value_info, *model.graph.output)
        return next((end for end in map(port, infos) if end.name == name and end.type), None)

    return SourceModel(graph, tensors.files, declared, notes=list(tensors.missing))


def describe(path: Path) -> dict[str, list[str]]:
    model = SCHEMA.read(SourceFile(path), "Model")
    return {
        "opsets": [f"{x.domain or 'ai.onnx'} {x.version}" for x in model.opset_import],
        "producer": [f"{model.producer_name} {model.producer_version}".strip() or "not named"],
    }
