"""Writes a graph as IR v11: layers and edges to the .xml, tensors to the .bin."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from moconv import ops
from moconv.background import in_background
from moconv.builtin.ir import text
from moconv.builtin.ir.port_maps import port_map
from moconv.builtin.ir.ports import separate_outputs
from moconv.errors import ConversionError, PluginError
from moconv.formats import SaveOptions
from moconv.graph import Graph, Node, Shape, Tensor, UniqueNames, Value, bodies, types
from moconv.source import inverted
from moconv.weights import WeightsFile

_DECOMPRESSION = '<rt_info><attribute name="decompression" version="0"/></rt_info>'
_PRECISE = '<rt_info><attribute name="precise" version="0"/></rt_info>'


def write(
    graph: Graph,
    name: str,
    xml: BinaryIO,
    bin: BinaryIO,
    *,
    paths: Sequence[Path],
    options: SaveOptions,
    advance: Callable[[int], None],
) -> None:
    _check(graph)
    graph = separate_outputs(graph)
    with in_background(bin) as file:
        shared = _Shared(graph, WeightsFile(file, advance), options.compress_to_fp16)
        content = _GraphWriter(graph, shared).xml
    content += text.metadata(graph.metadata)
    document = (
        f'<?xml version="1.0"?>\n<net name="{text.escaped(name)}" version="11">\n{content}</net>\n'
    )
    xml.write(document.encode())


def _check(graph: Graph) -> None:
    for name in (*(value.name for value in graph.inputs), *graph.output_names):
        if not text.fits_in_xml(name):
            raise ConversionError(
                f"XML cannot hold the name {name!r}", advice="Rename that tensor."
            )
    for body in graph.with_bodies():
        for node in body.nodes:
            if node.op.opset is None:
                raise PluginError(f"{node} has no form in the IR, and no pass replaced it")


class _Shared:
    """What a graph's writer has in common with those of its bodies."""

    def __init__(self, graph: Graph, weights: WeightsFile, compress: bool) -> None:
        self.weights = weights
        self.compress = compress
        self.tensor_names = {value.name for value in graph.inputs} | set(graph.output_names)
        self.layer_names = UniqueNames()
        self._dims: dict[Shape, str] = {}

    def dims(self, shape: Shape) -> str:
        if (dims := self._dims.get(shape)) is None:
            sizes = [dim if isinstance(dim, int) else -1 for dim in shape or ()]
            dims = self._dims[shape] = "".join([f"<dim>{size}</dim>" for size in sizes])
        return dims


class _GraphWriter:
    """Inputs are the first layers and results the last, both in the graph's order."""

    def __init__(self, graph: Graph, shared: _Shared) -> None:
        self._shared = shared
        self._layers: list[str] = []
        self._edges: list[str] = []
        self._sources: dict[Value, str] = {}
        self._constants: dict[object, str] = {}
        self._written: dict[object, Node] = {}
        self._names = {value: value.name for value in graph.inputs}
        self._names.update(zip(graph.outputs, graph.output_names, strict=True))
        self._layouts = {
            value: text.layout(graph.layouts[name])
            for value, name in self._names.items()
            if name in graph.layouts
        }
        self._uncompressed: set[Value] = set()
        if shared.compress:
            from moconv.compression import shape_arithmetic_constants

            self._uncompressed = shape_arithmetic_constants(graph)

        self._inputs_and_nodes(graph)
        self.result_ids = self._outputs(graph)
        layers, edges = "".join(self._layers), "".join(self._edges)
        self.xml = f"<layers>\n{layers}</layers>\n<edges>\n{edges}</edges>\n"

    def _inputs_and_nodes(self, graph: Graph) -> None:
        """A state with a first value is read once the layers that compute that are written."""
        firsts = graph.first_values()
        for value in graph.inputs:
            if value.name not in graph.states:
                shape = text.shape_attribute(value.shape)
                data = f'<data shape="{shape}" element_type="{value.type}"/>'
                self._layer(value.name or "Parameter", "Parameter", "opset1", data, (), [value])
            elif value.name not in firsts:
                self._read_state(value, graph)
        early = Graph((), list(firsts.values())).positions
        for node in early:
            self._node(node)
        for value in graph.inputs:
            if value.name in firsts:
                self._read_state(value, graph, firsts[value.name])
        for node in graph.nodes:
            if node not in early:
                self._node(node)

    def _read_state(self, value: Value, graph: Graph, *first: Value) -> None:
        variable = graph.states[value.name].variable or value.name
        data = (
            f'<data variable_id="{text.escaped(variable)}" variable_type="{value.type}" '
            f'variable_shape="{text.shape_attribute(value.shape)}"/>'
        )
        self._layer(value.name, "ReadValue", "opset6", data, first, [value])

    def _outputs(self, graph: Graph) -> list[int]:
        """Write the results and the states' next values, and return the ids of the results."""
        variables = inverted((x.variable or name, [x.next]) for name, x in graph.states.items())
        firsts = {state.first for state in graph.states.values()}
        ids = []
        for name, value in zip(graph.output_names, graph.outputs, strict=True):
            for variable in variables.get(name, ()):
                data = f'<data variable_id="{text.escaped(variable)}"/>'
                unused = Value(value.type, value.shape)
                self._layer(f"{name}/assign", "Assign", "opset6", data, [value], [unused])
            if name not in variables and name not in firsts:
                ids.append(self._layer(f"{name}/result", "Result", "opset1", "", [value], ()))
        return ids

    def _node(self, node: Node) -> None:
        op, inputs, data, extra = node.op, node.inputs, "", ""
        if nested := node.attributes and bodies(node):  # their port maps say the rest
            extra = "".join([self._body(node, key, body) for key, body in nested.items()])
            inputs = list(map(self._unshared, inputs))
        elif node.attributes or op.fixed:
            data = text.data(op.spelling, {**node.attributes, **op.fixed})
        if op is ops.Convert and (tensor := inputs[0].tensor):
            inputs = [self._unshared(inputs[0])] if tensor.type.bits <= 8 else inputs
            if tensor.type in (types.f16, types.bf16) and node.outputs[0].type is types.f32:
                data += _DECOMPRESSION  # or the runtime would widen the weights as it loads
        if op is ops.ROIPooling:  # in bfloat16 it would round the regions' corners
            data += _PRECISE
        sources = self._sources_of(inputs)
        first = self._written.setdefault((op, data, *sources), node)
        if first is not node and self._may_share(node):
            shared = [self._sources[value] for value in first.outputs]
            self._sources.update(zip(node.outputs, shared, strict=True))
            return
        name = node.origin or op.name
        if node.origin and not node.outputs[0].name:
            name = f"{name}/{op.name}"
        self._layer(name, op.name, str(op.opset), data, inputs, node.outputs, extra)

    def _unshared(self, value: Value) -> Value:
        """Integers for a body or a Convert get a layer of their own.

        The runtime moves that very layer into the body, and may free it while others still read it.
        It merges the Converts of one layer, after which tied weights lose their fast kernel.
        """
        if value.tensor is None or not value.type.is_integer:
            return value
        return self._store(value.name or "Const", value.tensor, compress=False)

    def _may_share(self, node: Node) -> bool:
        """Whether an equal layer will do. The runtime fuses a weight's ops only into one user."""
        if bodies(node) or node.op is ops.RandomUniform or all(x.tensor for x in node.inputs):
            return False
        return self._names.keys().isdisjoint(node.outputs)

    def _sources_of(self, values: Sequence[Value]) -> list[str]:
        return [self._sources.get(value) or self._constant(value) for value in values]

    def _body(self, node: Node, key: str, body: Graph) -> str:
        writer = _GraphWriter(body, self._shared)
        return f"{port_map(node, key, writer.result_ids)}\n<{key}>\n{writer.xml}</{key}>"

    def _layer(
        self,
        name: str,
        type: str,
        opset: str,
        data: str,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        extra: str = "",
    ) -> int:
        sources = self._sources_of(inputs)
        id, dims = len(self._layers), self._shared.dims
        name = text.escaped(self._shared.layer_names.new(name))
        parts = [f'<layer id="{id}" name="{name}" type="{type}" version="{opset}">{data}']
        if inputs:
            parts.append("<input>")
            for port, value in enumerate(inputs):
                parts.append(f'<port id="{port}">{dims(value.shape)}</port>')
                self._edges.append(f'<edge {sources[port]} to-layer="{id}" to-port="{port}"/>\n')
            parts.append("</input>")
        if outputs:
            parts.append("<output>")
            for port, value in enumerate(outputs, len(inputs)):
                parts.append(
                    f'<port id="{port}" precision="{text.precision(value.type)}"'
                    f"{self._names_attribute(value)}>{dims(value.shape)}"
                    f"{self._layouts.get(value, '')}</port>"
                )
                self._sources[value] = f'from-layer="{id}" from-port="{port}"'
            parts.append("</output>")
        parts.append(f"{extra}</layer>\n")
        self._layers.append("".join(parts))
        return id

    def _names_attribute(self, value: Value) -> str:
        name = self._names.get(value)
        if not name and value.name not in self._shared.tensor_names:
            name = value.name
            self._shared.tensor_names.add(name)
        return f' names="{text.tensor_name(name)}"' if name else ""

    def _constant(self, value: Value) -> str:
        """Write a constant's layer, unless an equal one is there, and return its port."""
        if (tensor := value.tensor) is None:
            raise PluginError(f"a graph reads {value}, which is not one of its inputs")
        compress = self._shared.compress and tensor.type is types.f32
        compress = compress and value not in self._uncompressed
        key = (tensor.type, tensor.shape, type(tensor.data), tensor.data, compress)
        if key not in self._constants:
            stored = self._store(value.name or "Const", tensor, compress)
            self._constants[key] = self._sources[stored]
        self._sources[value] = self._constants[key]
        return self._sources[value]

    def _store(self, name: str, tensor: Tensor, compress: bool) -> Value:
        offset = self._shared.weights.add_halved(tensor) if compress else None
        stored = Value(tensor.type if offset is None else types.f16, tensor.shape)
        if offset is None:
            offset = self._shared.weights.add(tensor)
        size = tensor.nbytes * stored.type.bits // tensor.type.bits
        data = (
            f'<data element_type="{stored.type}" shape="{text.shape_attribute(tensor.shape)}" '
            f'offset="{offset}" size="{size}"/>'
        )
        self._layer(name, "Const", "opset1", data, (), [stored])
        if stored.type is tensor.type:
            return stored
        restored = Value(tensor.type, tensor.shape)
        data = f'<data destination_type="{tensor.type}"/>{_DECOMPRESSION}'
        self._layer(f"{name}/Convert", "Convert", "opset1", data, [stored], [restored])
        return restored
