"""Turns a graph's nodes into source records. Calls are inlined, and other functions become bodies.

Every name is unique in the whole model, so a body simply reads what it captures by name. That way
a variable's handle, which stands for its value, is one name everywhere.
"""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from moconv import ConversionError
from moconv.graph import SourceFile, Tensor
from moconv.source import Port, SourceGraph, SourceNode
from moconv_tf import operators
from moconv_tf.files import tensors
from moconv_tf.files.attributes import is_on_complex, read_attributes
from moconv_tf.tracing import alias, refusal, with_port

MOST_NODES = 2_000_000
DEEPEST_NESTING = 100
_MOST_OUTPUTS = 100_000
_LARGEST_FILLED = 4096
_SHAPES_MEAN_SCALARS_SINCE = 22


class Records:
    def __init__(self, graph: Any, file: SourceFile, protos: Sequence[Any]) -> None:
        self.inputs: list[Port] = []
        self.constants: dict[str, Tensor] = {}
        self.controls: dict[str, list[str]] = {}
        """For a node of the top level, those that must run before it."""
        self.assigned: set[str] = set()
        """The variables that a function changes."""
        self._file = file
        self._is_old = graph.versions.producer < _SHAPES_MEAN_SCALARS_SINCE
        self._functions = {function.signature.name: function for function in graph.library.function}
        self._names = {proto.name for proto in protos}
        self._ports: dict[str, int] = {}

        edges = [[with_port(x) for x in proto.input if x[:1] != "^"] for proto in protos]
        self._note_ports(name for inputs in edges for name in inputs)
        self.nodes: list[SourceNode] = []
        for proto, inputs in zip(protos, edges, strict=True):
            if len(inputs) < len(proto.input):
                self.controls[proto.name] = [x[1:] for x in proto.input if x[:1] == "^"]
            self._add(proto, proto.name, inputs, self.nodes, 0)

    def _note_ports(self, names: Iterable[str]) -> None:
        """An unknown operator has at least the outputs that are read."""
        for name in names:
            node, _, port = name.rpartition(":")
            if port != "0" and port.isdecimal() and len(port) < 6:
                self._ports[node] = max(self._ports.get(node, 0), int(port) + 1)

    def _add(
        self, proto: Any, name: str, inputs: list[str], out: list[SourceNode], depth: int
    ) -> None:
        operator: str = proto.op
        stored = {entry.key: entry.value for entry in proto.attr}
        if operator == "Const":
            self._constant(name, stored.get("value"), out)
        elif operator in ("Placeholder", "PlaceholderV2") and not depth and "dtype" in stored:
            self._placeholder(name, stored)
        elif operator in operators.CALLS or operator in self._functions:
            function = operator if operator in self._functions else _function(stored, "f")
            out += _aliases(name, self._inline(function, inputs, name, out, depth))
        elif operator in ("If", "StatelessIf"):
            branches = [_function(stored, key) for key in ("else_branch", "then_branch")]
            out.append(self._choice(name, inputs, branches, depth))
        elif operator in ("Case", "StatelessCase") and "branches" in stored:
            branches = [function.name for function in stored["branches"].list.func]
            out.append(self._choice(name, inputs, branches, depth, number=0))
        elif operator in ("While", "StatelessWhile"):
            self._while(
                name, inputs, _function(stored, "cond"), _function(stored, "body"), out, depth
            )
        else:
            if depth and inputs and operators.changes_a_variable(operator):
                self.assigned.add(inputs[0])
            operator = operator.removeprefix("Ref")
            attributes = read_attributes(stored)
            count = min(operators.output_count(operator, attributes, len(inputs)), _MOST_OUTPUTS)
            outputs = _outputs(name, max(count, self._ports.get(name, 1)))
            if is_on_complex(stored) and not operators.is_upkeep(operator):
                operator = operators.on_complex(operator, stored)
            out.append(SourceNode(name, operator, inputs, outputs, attributes))

    def _constant(self, name: str, value: Any, out: list[SourceNode]) -> None:
        try:
            if value is None:
                raise ConversionError("it has no value")
            proto, dims = value.tensor, tensors.sizes(value.tensor.tensor_shape)
            if proto.string_val:  # only a Saver's keys matter
                texts = tuple(text.decode(errors="replace") for text in proto.string_val)
                out.append(SourceNode(name, "Const (text)", (), [f"{name}:0"], {"texts": texts}))
            elif proto.dtype in tensors.COMPLEX_PARTS:
                self.constants[f"{name}:0"] = tensors.complex_tensor(proto, self._file, dims)
            elif prod(dims) > _LARGEST_FILLED and tensors.is_one_number(proto):
                parts = {f"{name}:shape": Tensor.of(np.array(dims))}
                parts[f"{name}:number"] = tensors.tensor(proto, self._file, ())
                self.constants |= parts
                out.append(SourceNode(name, "Fill", list(parts), [f"{name}:0"], {}))
            else:
                self.constants[f"{name}:0"] = tensors.tensor(proto, self._file, dims)
        except ConversionError as error:
            out.append(refusal(name, error))

    def _placeholder(self, name: str, stored: dict[str, Any]) -> None:
        shape = tensors.shape(stored["shape"].shape) if "shape" in stored else None
        type = tensors.element_type(max(stored["dtype"].type, default=0))
        self.inputs.append(Port(f"{name}:0", type, None if self._is_old and not shape else shape))

    def _inline(
        self, name: str, arguments: Sequence[str], caller: str, out: list[SourceNode], depth: int
    ) -> list[str]:
        """Add a function's nodes, under their own names if those are free. Returns its results."""
        function = self._function(name, caller, len(arguments))
        if depth >= DEEPEST_NESTING or len(self._names) > MOST_NODES:
            raise ConversionError(
                f"its functions nest more than {DEEPEST_NESTING} deep, or make more than "
                f"{MOST_NODES:,} nodes",
                advice="Export a model without recursion.",
            )
        protos = function.node_def[:]
        local = {proto.name: (self._unique(proto.name, caller), proto.op) for proto in protos}
        given = {
            arg.name: x for arg, x in zip(function.signature.input_arg, arguments, strict=True)
        }

        def tensor(edge: str) -> str:
            if edge in given:
                return given[edge]
            node, output, index = (*edge.split(":"), "", "")[:3]
            if node not in local or not index.isdecimal():
                raise ConversionError(f"the function {name!r} reads {edge!r}, which it lacks")
            names = operators.OUTPUT_NAMES.get(local[node][1], ())
            return f"{local[node][0]}:{names.index(output) if output in names else index}"

        edges = [[tensor(x) for x in proto.input if x[:1] != "^"] for proto in protos]
        returned = {entry.key: entry.value for entry in function.ret}
        results = [tensor(returned.get(arg.name, "")) for arg in function.signature.output_arg]
        self._note_ports(name for inputs in (*edges, results) for name in inputs)
        for proto, inputs in zip(protos, edges, strict=True):
            self._add(proto, local[proto.name][0], inputs, out, depth + 1)
        return results

    def _function(self, name: str, caller: str, arguments: int) -> Any:
        function = self._functions.get(name)
        if function is None or len(function.signature.input_arg) != arguments:
            raise ConversionError(
                f"node {caller!r} calls {name!r} with {arguments} arguments, but the file has no "
                "such function",
                advice="Export the model again.",
            )
        return function

    def _unique(self, name: str, caller: str) -> str:
        if name in self._names:
            name = f"{caller}/{name}"
        if name in self._names:
            name = f"{name}_{len(self._names)}"
        self._names.add(name)
        return name

    def _body(
        self, function: str, arguments: Sequence[str], own: Sequence[str], caller: str, depth: int
    ) -> SourceGraph:
        nodes: list[SourceNode] = []
        results = self._inline(function, arguments, caller, nodes, depth)
        return SourceGraph(nodes, [Port(name) for name in own], results, {})

    def _choice(
        self,
        name: str,
        inputs: list[str],
        branches: list[str],
        depth: int,
        number: int | None = None,
    ) -> SourceNode:
        """A Case is a chain of Ifs, each of which asks for one number."""
        if not inputs or not branches or depth >= DEEPEST_NESTING:
            raise ConversionError(f"node {name!r} has no condition, no branch or too many")
        first = self._body(branches[0], inputs[1:], (), name, depth)
        if len(branches) > 2:
            inner = self._unique(f"{name}/next", name)
            rest = self._choice(inner, inputs, branches[1:], depth + 1, (number or 0) + 1)
            other = SourceGraph([rest], (), rest.outputs, {})
        else:
            other = self._body(branches[-1], inputs[1:], (), name, depth)
        attributes: dict[str, Any] = {"then_branch": other, "else_branch": first}
        if number is not None:
            attributes = {"then_branch": first, "else_branch": other, "equals": number}
        return SourceNode(name, "If", inputs[:1], _outputs(name, len(first.outputs)), attributes)

    def _while(
        self, name: str, inputs: list[str], cond: str, body: str, out: list[SourceNode], depth: int
    ) -> None:
        """What the body only passes on is not carried, but captured."""
        is_kept = _passed_on(self._function(body, name, len(inputs)))
        carried = [at for at in range(len(inputs)) if not is_kept(at)]
        arguments = [x if is_kept(at) else f"{name}:carried{at}" for at, x in enumerate(inputs)]
        own = [arguments[at] for at in carried]
        test, step = (
            self._body(function, arguments, own, name, depth) for function in (cond, body)
        )
        if len(step.outputs) != len(inputs) or len(test.outputs) != 1:
            raise ConversionError(
                f"the functions of node {name!r} give too many or too few results"
            )
        bodies = {"cond": test, "body": step._replace(outputs=[step.outputs[at] for at in carried])}
        outputs = [f"{name}:{at}" for at in carried]
        out.append(SourceNode(name, "While", [inputs[at] for at in carried], outputs, bodies))
        out += [alias for at, alias in enumerate(_aliases(name, inputs)) if is_kept(at)]


def _passed_on(function: Any) -> Callable[[int], bool]:
    copies = {
        f"{node.name}:output:0": node.input[0]
        for node in function.node_def
        if node.op == "Identity" and node.input
    }
    returned = {entry.key: entry.value for entry in function.ret}
    kept = set()
    header = function.signature
    for at, (taken, given) in enumerate(zip(header.input_arg, header.output_arg, strict=False)):
        edge, seen = returned.get(given.name), set()
        while edge in copies and edge not in seen:
            seen.add(edge)
            edge = copies[edge]
        if edge == taken.name:
            kept.add(at)
    return kept.__contains__


def _aliases(name: str, sources: Sequence[str]) -> list[SourceNode]:
    return list(map(alias, _outputs(name, len(sources)), sources))


def _outputs(name: str, count: int) -> list[str]:
    return [f"{name}:{port}" for port in range(count)]


def _function(stored: dict[str, Any], key: str) -> str:
    return str(stored[key].func.name) if key in stored else ""
