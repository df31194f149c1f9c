"""Joins a symbol and its parameters into a source model."""

import re
from collections.abc import Sequence
from pathlib import Path

from moconv import ConversionError
from moconv.graph import SourceFile, Tensor, types
from moconv.source import Port, SourceGraph, SourceModel, SourceNode, plan
from moconv_mxnet.files.kinds import find_pair
from moconv_mxnet.files.parameters import read_parameters
from moconv_mxnet.files.symbol import read_symbol
from moconv_mxnet.open_sizes import check_start_states, with_ranges_sized

_WEIGHT_NAME = re.compile(
    r"(^|[_.])(weight|bias|gamma|beta|parameters|(moving|running)_(mean|var))$"
)
_LAYERS = ("Convolution", "Deconvolution", "FullyConnected", "Embedding", "BatchNorm")


def read(path: Path, input_symbol: str | None = None) -> SourceModel:
    files = [SourceFile(found) for found in find_pair(path, input_symbol) if found]
    symbol, trained = read_symbol(files[0])
    stored = read_parameters(files[1]) if files[1:] else {}
    constants = {port.name: stored[port.name] for port in symbol.inputs if port.name in stored}
    nodes = with_ranges_sized(symbol.nodes)
    used = plan(symbol, symbol.outputs).read
    inputs = [port for port in symbol.inputs if port.name not in stored and port.name in used]
    graph = _in_graph_type(SourceGraph(nodes, inputs, symbol.outputs, constants))
    first_outputs = {node.name: node.outputs[0] for node in nodes}
    variables = {port.name for port in symbol.inputs}

    def tensor_name(name: str) -> str:
        return name if name in variables else first_outputs.get(name, name)

    def between(chosen: Sequence[Port], outputs: Sequence[str]) -> SourceModel:
        given = {port.name: port for port in chosen}
        needed = plan(graph, outputs, given)
        kept = [step.node for step in needed.steps]
        ports = [port for port in inputs if port.name in needed.read]
        _check_weights([p.name for p in ports if p.name not in given], trained, kept, files)
        _check_shapes([port for port in ports if given.get(port.name, port).shape is None])
        check_start_states(needed)
        return SourceModel(graph._replace(outputs=outputs), files)

    return SourceModel(graph, files, tensor_name=tensor_name, normalize=between)


def _in_graph_type(graph: SourceGraph) -> SourceGraph:
    """Arrays of other float types are cast, if the symbol itself names no type but float32."""
    named = {node.attributes.get("dtype") for node in graph.nodes if node.operator != "Embedding"}
    if named & {"float16", "float64", "bfloat16"} or any(
        port.type and port.type.is_float and port.type is not types.f32 for port in graph.inputs
    ):
        return graph
    nodes = list(graph.nodes)
    constants: dict[str, Tensor] = {}
    for name, tensor in graph.constants.items():
        if tensor.type.is_float and tensor.type is not types.f32:
            nodes.append(SourceNode(name, "Cast", [f"{name}#stored"], [name], {"dtype": "float32"}))
            constants[f"{name}#stored"] = tensor
        else:
            constants[name] = tensor
    return graph._replace(nodes=nodes, constants=constants)


def _check_weights(
    names: Sequence[str],
    trained: set[str],
    nodes: Sequence[SourceNode],
    files: Sequence[SourceFile],
) -> None:
    """A variable without an array is an input, unless it is marked, named or used as a weight."""
    weights = trained | {
        name for node in nodes if node.operator in _LAYERS for name in node.inputs[1:]
    }
    if missing := [name for name in names if name in weights or _WEIGHT_NAME.search(name)]:
        listed = ", ".join(map(repr, missing[:5])) + (" and more" if missing[5:] else "")
        cause = f"{files[1].path.name!r} lacks" if files[1:] else "no .params file beside it holds"
        raise ConversionError(
            f"{cause} {listed}",
            advice="Use the parameters that Gluon's export() or save_checkpoint() wrote with "
            "this symbol, or name each in --input to make it an input.",
        )


def _check_shapes(ports: Sequence[Port]) -> None:
    if names := [port.name for port in ports if port.shape is None]:
        example = ",".join(f"{name}[1,3,224,224]" for name in names)
        raise ConversionError(
            f"the symbol has no shape for {', '.join(map(repr, names))}",
            advice=f"Give it, with your own sizes or ? for any, as in --input {example!r}.",
        )
