"""Reads an exported program into source records."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from moconv import ConversionError, UsageError
from moconv.graph import Dim, SourceFile, Tensor, types
from moconv.graph.dims import bounds
from moconv.source import Port, SourceGraph, SourceModel, SourceNode
from moconv_torch.assumptions import range_of
from moconv_torch.files.archive import ELEMENT_TYPES, Archive, is_complex, opened
from moconv_torch.formulas import Sizes, formula_of, parsed, symbol_in
from moconv_torch.guards import GuardReader, guarded, renamed, within_cut
from moconv_torch.output_names import distinct_names, leaf_names
from moconv_torch.records import GraphReader, names_in
from moconv_torch.writes import alias

_SCHEMA = 8
_STORED = {
    "parameter": "parameter_name",
    "buffer": "buffer_name",
    "tensor_constant": "tensor_constant_name",
}
_ON_OPERATORS = "Calling run_decompositions() on the program before saving it removes many."
_ON_SIZES = (
    "For other sizes, export it with dynamic_shapes, from an example whose open sizes are above 1."
)
_ON_LIVE_SIZES = 'Open others as in input="[?,3,?,?]". One that stays fixed is set by its code.'


def read(path: Path, **for_exporting: Any) -> SourceModel:
    file = SourceFile(path)
    with opened(file) as archive:
        graph, declared, checks = _graph(archive)
    check = partial(_check_sizes, graph.inputs, _ON_LIVE_SIZES if archive.is_live else _ON_SIZES)
    model = SourceModel(
        graph,
        [file],
        declared.get,
        check_inputs=check,
        advice_on_operators="" if archive.is_live else _ON_OPERATORS,
    )

    def between(inputs: Sequence[Port], outputs: Sequence[str]) -> SourceModel:
        """The outputs get the checks, save those that would keep an input which a cut drops."""
        ends = {port.name for port in (*graph.inputs, *inputs)}
        is_whole = len(ends) == len(graph.inputs) and set(outputs) <= set(graph.outputs)
        kept = checks if is_whole else within_cut(checks, graph.nodes, ends, outputs)
        nodes = guarded(graph.nodes, [name for name in outputs if name not in ends], kept)
        return model._replace(graph=graph._replace(nodes=nodes, outputs=outputs))

    return model._replace(normalize=between)


def describe(path: Path) -> dict[str, Sequence[str]]:
    with opened(SourceFile(path)) as archive:
        return {"returns": _graph(archive)[0].outputs}


def _graph(archive: Archive) -> tuple[SourceGraph, dict[str, Port], list[str]]:
    """With what the file declares of each tensor, and the names of the conditions to check."""
    program = archive.program
    if (version := program["schema_version"]["major"]) != _SCHEMA:
        raise ConversionError(
            f"its schema is version {version}, not {_SCHEMA}", advice="Use PyTorch 2.9 to 2.14."
        )
    body, signature = program["graph_module"]["graph"], program["graph_module"]["signature"]
    ranges: dict[str, Dim] = {}
    declared = {
        name: Port(
            name,
            ELEMENT_TYPES.get(meta["dtype"]),
            (*(_dim(x, ranges, program) for x in meta["sizes"]), *[2] * is_complex(meta)),
        )
        for name, meta in body["tensor_values"].items()
    }
    tensors, inputs, constants, nodes = archive.tensors(), [], {}, []
    arguments = []
    for ((kind, spec),) in (spec.items() for spec in signature["input_specs"]):
        if kind == "constant_input":
            arguments.append("")
        elif kind == "user_input":
            names = names_in(spec["arg"])
            arguments += names or [""]
            inputs += [declared.get(name, Port(name, types.i64, ())) for name in names]
        elif kind in _STORED:
            name, tensor = spec["arg"]["name"], tensors[spec[_STORED[kind]]]
            if isinstance(tensor, Tensor):
                constants[name] = tensor
            else:
                nodes.append(SourceNode(name, tensor, (), [name], {}))
    reader = GraphReader(nodes, sizes := Sizes(body))
    results = reader.read(body)
    changed = [name for name in constants if reader.writes.is_written(name)]
    checks = (
        GuardReader(program, arguments, nodes).read(sizes, archive.own_guards) + reader.assertions
    )
    returned: list[tuple[str, str, str]] = []
    labels = iter(leaf_names(program["graph_module"]))
    for ((kind, spec),), names in zip(
        (x.items() for x in signature["output_specs"]), results, strict=True
    ):
        if kind in ("buffer_mutation", "parameter_mutation"):
            changed.append(spec.get("buffer_name") or spec["parameter_name"])
        elif kind == "user_output":
            label = next(labels, "")
            returned += [(label, *pair) for pair in zip(names, names_in(spec["arg"]), strict=True)]
    if changed:
        raise ConversionError(
            f"it changes {changed[0]!r} as it runs, and state is not supported",
            advice="Call .eval() first, or pass the state in and out.",
        )
    taken = {*constants, *(port.name for port in inputs)}
    outputs = distinct_names([label for label, _, _ in returned], taken)
    if inner := {name: f"{name}#inner" for name in outputs if name in declared}:
        nodes = renamed(nodes, inner)
    ports = [declared.get(stored, Port("")) for _, _, stored in returned]
    for output, port, (_, name, _) in zip(outputs, ports, returned, strict=True):
        nodes.append(alias(inner.get(name, name), output))
        declared[output] = port._replace(name=output)
    return (
        SourceGraph(nodes, inputs, outputs, constants),
        declared,
        [inner.get(x, x) for x in checks],
    )


def _dim(size: Any, known: dict[str, Dim], program: Any) -> Dim:
    """Sizes with one formula are one range."""
    if "as_int" in size:
        return int(size["as_int"])
    if (text := formula_of(size)) not in known:
        known[text] = range_of(symbol_in(parsed(text)) or "", program["range_constraints"])
    return known[text]


def _check_sizes(exported: Sequence[Port], advice: str, chosen: Sequence[Port]) -> None:
    """The graph holds every fixed size as a constant, so it is right for no other."""
    own = {port.name: port for port in exported}
    for port in chosen:
        if port.name in own and port.shape is not None:
            dims = own[port.name].shape or ()
            fits = len(dims) == len(port.shape) and all(map(_is_within, port.shape, dims))
            if not fits:
                raise UsageError(f"{port.name!r} is {own[port.name].describe()}. {advice}")


def _is_within(given: Dim, exported: Dim) -> bool:
    if isinstance(exported, int):
        return given == exported
    return bounds(given)[0] <= exported.high and bounds(given)[1] >= exported.low
