"""Applies the user's choice of inputs and outputs, and plans the part between them."""

from collections.abc import Container, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from moconv.errors import ConversionError, UsageError
from moconv.graph import Array, ElementType, State, Value, constant, types
from moconv.graph.dims import may_equal, static
from moconv.source.extraction import extract, refuse_unsupported
from moconv.source.extractor_table import ExtractorTable
from moconv.source.naming import Names
from moconv.source.ordering import Plan, plan
from moconv.source.records import Port, SourceGraph, SourceModel, SourceNode
from moconv.source.selection import Ends

_LARGEST_FILL = 2**24


class Part(NamedTuple):
    loaded: SourceModel
    model: SourceModel
    """As normalized."""
    plan: Plan
    inputs: Sequence[Port]
    types: Mapping[str, ElementType]
    """What the source model computes in. Pixels that the user gives as integers are cast."""
    frozen: dict[str, Value]
    notes: Sequence[str]
    states: Mapping[str, State]
    """Those of the model that this part has."""

    def inner_tensors(self) -> dict[str, SourceNode]:
        """Those that are computed here and that the file names, in order, with their nodes."""
        stored = {name: node for node in self.loaded.graph.nodes for name in node.outputs if name}
        computed = (name for step in self.plan.steps for name in step.node.outputs)
        names = self.model.inner_tensors or [name for name in computed if name in self.plan.read]
        return {name: stored[name] for name in names if name in stored}


def cut(loaded: SourceModel, ends: Ends, table: ExtractorTable) -> Part:
    names = Names(loaded)

    def resolved(port: Port) -> Port:
        return port._replace(name=port.name and names.tensor(port.name, "--input"))

    fixed = [(resolved(port), value) for port, value in ends.frozen]
    fed = _by_name(loaded, list(map(resolved, ends.inputs)), [port for port, _ in fixed])
    chosen = fed | {port.name: port for port, _ in fixed}
    wanted = [names.tensor(name, "--output") for name in ends.outputs]
    model, outputs = normalized(loaded, list(chosen.values()), wanted)

    source = model.graph
    own = {port.name: port for port in source.inputs}
    ports = {name: _overridden(port, chosen.get(name)) for name, port in own.items()}
    states = {name: x for name, x in model.states.items() if name in fed or name not in chosen}
    needed, states = _plan_with_states(source, outputs, chosen, states)
    in_bodies = not fixed  # a fixed value may rule out a branch
    refuse_unsupported(needed, table, in_bodies, model.advice_on_operators)
    _check_sole_readers(needed, names)
    for port in [port for name, port in chosen.items() if name not in own]:
        if port.name not in needed.read:
            raise UsageError(f"--input names {port.name!r}, which no output depends on")
        ports[port.name] = _typed_cut(model, port, ports, table, port.name in fed)
    frozen = {port.name: _constant(ports.pop(port.name), value) for port, value in fixed}

    is_whole = chosen.keys() <= own.keys() and set(outputs) >= set(source.outputs)
    kept = [p for name, p in ports.items() if is_whole or name in needed.read or name in chosen]
    kept = [p for p in kept if p.name in states or p.name not in model.states]
    computed = {port.name: _computed_type(port, own.get(port.name)) for port in kept}
    order = [port.name for port in kept]
    is_reordered = set(fed) == set(order) and list(fed) != order
    notes = dict.fromkeys([*loaded.notes, *model.notes])
    if is_reordered:
        notes[f"The inputs keep the model's order, {order}, not that of --input."] = None
    return Part(loaded, model, needed, kept, computed, frozen, list(notes), states)


def normalized(
    model: SourceModel, inputs: Sequence[Port], outputs: Sequence[str]
) -> tuple[SourceModel, Sequence[str]]:
    """The model as its frontend makes it ready for these ends, and its outputs."""
    source = model.graph
    outputs = list(dict.fromkeys(outputs or source.outputs))
    if not outputs:
        raise ConversionError("it has no outputs", advice="Name some with --output.")
    if model.normalize:
        is_cut = not set(outputs) >= set(source.outputs)
        model = model.normalize(inputs, outputs)
        outputs = list(model.graph.outputs)
        if is_cut:  # the outputs that were left out still mark it as such
            model = model._replace(graph=model.graph._replace(outputs=[*outputs, *source.outputs]))
    return model, outputs


def _plan_with_states(
    source: SourceGraph, outputs: Sequence[str], given: Container[str], states: Mapping[str, State]
) -> tuple[Plan, dict[str, State]]:
    """A state that the outputs read needs its own values too, and those may read further states."""
    while True:
        needed, listed = plan(source, outputs, given), set(outputs)
        used = {name: x for name, x in states.items() if name in needed.read or x.next in listed}
        extended = list(dict.fromkeys([*outputs, *(y for x in used.values() for y in x.outputs)]))
        if extended == outputs:
            return needed, used
        outputs = extended


def _by_name(model: SourceModel, inputs: Sequence[Port], fixed: Sequence[Port]) -> dict[str, Port]:
    """Shapes without names go to the model's inputs, in order."""
    taken = {port.name for port in fixed}
    if any(not port.name for port in inputs):
        free = [x.name for x in model.graph.inputs if x.name not in taken]
        free = [name for name in free if name not in model.states]
        if any(port.name for port in inputs) or len(inputs) != len(free):
            names = ", ".join(map(repr, free))
            raise UsageError(f"--input needs a name for each shape, or a shape for each of {names}")
        inputs = [port._replace(name=name) for port, name in zip(inputs, free, strict=True)]
    chosen = {port.name: port for port in inputs}
    if len(chosen.keys() | taken) != len(inputs) + len(fixed):
        raise UsageError("--input names a tensor twice")
    return chosen


def _check_sole_readers(needed: Plan, names: Names) -> None:
    for tensor, reader in names.readers.items():
        for node in (step.node for step in needed.steps if tensor in step.node.inputs):
            if node.name != reader.name:
                raise UsageError(
                    f"--input names a port of {reader}, but {node} reads the same tensor. "
                    f"Name {tensor!r} itself to feed both."
                )


def _overridden(port: Port, given: Port | None) -> Port:
    if given is None:
        return port
    return Port(
        port.name, given.type or port.type, port.shape if given.shape is None else given.shape
    )


def _type(port: Port) -> ElementType:
    if port.type is None:
        raise ConversionError(
            f"the input {port.name!r} is not a tensor of a supported type",
            advice="Cut the graph behind it with --input.",
        )
    return port.type


def _computed_type(port: Port, own: Port | None) -> ElementType:
    type = _type(port)
    is_pixel = type.is_integer and type.bits <= 16
    return own.type if is_pixel and own and own.type and own.type.is_float else type


def _typed_cut(
    model: SourceModel, cut: Port, ports: dict[str, Port], table: ExtractorTable, is_fed: bool
) -> Port:
    """What the user left open comes from the tensor's ancestors, or else from the file."""
    if cut.type and cut.shape is not None:
        return cut
    try:
        ancestors = plan(model.graph, [cut.name], ports)
        refuse_unsupported(ancestors, table)
        read = [ports[name] for name in ancestors.free if name in ports]
        (value,) = extract(ancestors, {x.name: Value(_type(x), x.shape) for x in read}, table)
        found = Port(cut.name, value.type, value.shape)
    except ConversionError:
        found = model.declared(cut.name) or Port(cut.name, types.f32)
    found = _overridden(found, cut)
    if found.shape is None and is_fed:
        example = f"{cut.name}[1,3,?,?]{{f32}}"
        raise ConversionError(
            f"the shape of {cut.name!r} cannot be inferred",
            advice=f"Give it, as in --input {example!r}.",
        )
    return found


def _constant(port: Port, value: Array) -> Value:
    """A single number fills the port's shape, and a list is laid out in it."""
    type, shape = _type(port), static(port.shape)
    if shape is not None and value.size == prod(shape):
        value = value.reshape(shape)
    elif shape is not None and not value.ndim and prod(shape) <= _LARGEST_FILL:
        value = np.broadcast_to(value, shape)
    elif shape is None and port.shape is not None and value.ndim < len(port.shape):
        value = value.reshape((1,) * (len(port.shape) - value.ndim) + value.shape)
    dims = value.shape if port.shape is None else port.shape
    result = constant(value, type)
    is_exact = type.is_float or np.array_equal(result.array("the value"), value)
    if not is_exact or len(dims) != value.ndim or not all(map(may_equal, dims, value.shape)):
        raise UsageError(f"the value for {port.name!r} does not fit {port.describe()}")
    return result
