"""Applies the user's choice of inputs and outputs, and extracts the part between them."""

from collections.abc import Sequence

from moconv.errors import ConversionError, UsageError, suggestion
from moconv.graph import Graph, Value, types
from moconv.source.extraction import extract, refuse_unsupported
from moconv.source.extractors import ExtractorTable
from moconv.source.ordering import plan
from moconv.source.records import Port, SourceGraph, SourceModel


def choose_ends(
    model: SourceModel, inputs: Sequence[Port], outputs: Sequence[str]
) -> tuple[SourceModel, dict[str, Port], Sequence[str]]:
    """`inputs` hold what the user gave, which may be a name alone, or all but a name."""
    source = model.graph
    inputs = [port._replace(name=port.name and model.tensor_name(port.name)) for port in inputs]
    chosen, outputs = _by_name(source, inputs), [model.tensor_name(name) for name in outputs]
    _check_names(source, "--input", list(chosen))
    _check_names(source, "--output", outputs)
    outputs = list(dict.fromkeys(outputs or source.outputs))
    if not outputs:
        raise ConversionError("it has no outputs. Name some with --output.")
    if model.normalize:
        is_cut = not set(outputs) >= set(source.outputs)
        model = model.normalize(list(chosen.values()), outputs)
        outputs = model.graph.outputs
        if is_cut:  # the outputs that were left out still mark it as such
            model = model._replace(graph=model.graph._replace(outputs=[*outputs, *source.outputs]))
    return model, chosen, outputs


def extract_between(
    model: SourceModel, chosen: dict[str, Port], outputs: Sequence[str], table: ExtractorTable
) -> Graph:
    source = model.graph
    ports = {port.name: _overridden(port, chosen.get(port.name)) for port in source.inputs}
    cuts = [port for name, port in chosen.items() if name not in ports]
    needed = plan(source, outputs, chosen)
    refuse_unsupported(needed, table)
    for cut in cuts:
        if cut.name not in needed.read:
            raise UsageError(f"--input names {cut.name!r}, which no output depends on")
        ports[cut.name] = _typed_cut(model, cut, ports, table)

    is_whole = not cuts and set(outputs) >= set(source.outputs)
    kept = [p for name, p in ports.items() if is_whole or name in needed.read or name in chosen]
    values = _inputs(kept)
    results = extract(needed, values, table)
    return Graph(list(values.values()), results, outputs, model.states, model.metadata)


def _by_name(source: SourceGraph, inputs: Sequence[Port]) -> dict[str, Port]:
    """Shapes without names go to the model's inputs, in order."""
    if any(not port.name for port in inputs):
        if any(port.name for port in inputs) or len(inputs) != len(source.inputs):
            names = ", ".join(repr(port.name) for port in source.inputs)
            raise UsageError(f"--input needs a name for each shape, or a shape for each of {names}")
        inputs = [p._replace(name=own.name) for p, own in zip(inputs, source.inputs, strict=True)]
    chosen = {port.name: port for port in inputs}
    if len(chosen) != len(inputs):
        raise UsageError("--input names a tensor twice")
    return chosen


def _check_names(source: SourceGraph, option: str, names: Sequence[str]) -> None:
    if not names:
        return
    tensors = {name for node in source.nodes for name in node.outputs if name}
    tensors.update(source.constants, (port.name for port in source.inputs))
    for name in names:
        if name not in tensors:
            ends = [port.name for port in source.inputs] if option == "--input" else source.outputs
            hint = suggestion(name, tensors) or f" The model's own: {', '.join(map(repr, ends))}."
            raise UsageError(f"{option} names {name!r}, but the model has no such tensor.{hint}")


def _overridden(port: Port, given: Port | None) -> Port:
    if given is None:
        return port
    return Port(
        port.name, given.type or port.type, port.shape if given.shape is None else given.shape
    )


def _inputs(ports: Sequence[Port]) -> dict[str, Value]:
    values = {}
    for name, type, shape in ports:
        if type is None:
            raise ConversionError(
                f"the input {name!r} is not a tensor of a supported type. "
                "Cut the graph behind it with --input."
            )
        values[name] = Value(type, shape, name)
    return values


def _typed_cut(
    model: SourceModel, cut: Port, ports: dict[str, Port], table: ExtractorTable
) -> Port:
    """What the user left open comes from the tensor's ancestors, or else from the file."""
    if cut.type and cut.shape is not None:
        return cut
    try:
        ancestors = plan(model.graph, [cut.name], ports)
        refuse_unsupported(ancestors, table)
        read = _inputs([ports[name] for name in ancestors.free if name in ports])
        (value,) = extract(ancestors, read, table)
        found = Port(cut.name, value.type, value.shape)
    except ConversionError:
        found = model.declared(cut.name) or Port(cut.name, types.f32)
    found = _overridden(found, cut)
    if found.shape is None:
        example = f"{cut.name}[1,3,?,?]{{f32}}"
        raise ConversionError(
            f"the shape of {cut.name!r} cannot be inferred. Give it, as in --input {example!r}."
        )
    return found
