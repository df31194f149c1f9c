"""Reads a symbol file of any release into a source graph whose inputs are all its variables."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from moconv import ConversionError
from moconv.graph import Range, SourceFile
from moconv.source import Port, SourceGraph, SourceNode
from moconv_mxnet.files.attributes import parse, parse_attributes
from moconv_mxnet.files.element_types import element_type

_LARGEST_FILE = 256 * 2**20
_DEEPEST_NESTING = 8
_MOST_OUTPUTS = 2**16
_NUMBERED = frozenset({
    "SliceChannel", "split", "sort", "_contrib_box_nms", "_contrib_box_non_maximum_suppression",
})  # fmt: skip
_OWN_SUFFIXES = {
    "_npi_concatenate": "out", "_npi_matmul": "out", "_npi_std": "std", "_npi_var": "var",
}  # fmt: skip
_LOSSES = frozenset({
    "Softmax", "SoftmaxOutput", "SVMOutput", "LinearRegressionOutput", "LogisticRegressionOutput",
    "MAERegressionOutput",
})  # fmt: skip


def read_symbol(file: SourceFile) -> tuple[SourceGraph, set[str]]:
    """The graph, and those of its variables that Gluon has marked as parameters."""
    if file.size > _LARGEST_FILE:
        raise ConversionError(f"{file.path.name!r} is larger than 256 MB, which no symbol is.")
    try:
        content = json.loads(file.read())
        trained = {record["name"] for record in content["nodes"] if "__lr_mult__" in _texts(record)}
        return _Symbol(content).graph(), trained
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"the entry {error} is missing" if isinstance(error, KeyError) else error
        raise ConversionError(
            f"{file.path.name!r} is not a whole symbol file: {cause}",
            advice="Export the model again.",
        ) from error


class _Symbol:
    """A body's tensors are named under its node, and `outer` names those that it captures."""

    def __init__(
        self,
        content: Mapping[str, Any],
        scope: Sequence[str] = (),
        outer: Mapping[int, str] | None = None,
    ) -> None:
        if len(scope) > _DEEPEST_NESTING:
            raise ConversionError(f"its loops are nested more than {_DEEPEST_NESTING} deep.")
        self._records, self._heads = content["nodes"], content["heads"]
        self._scope, self._outer = scope, outer or {}
        self._attributes = [parse_attributes(_texts(record)) for record in self._records]
        self._names = self._unique_names()
        self._output_counts = [1] * len(self._records)

    def graph(self) -> SourceGraph:
        heads = [self._tensor(head) for head in self._heads if not self._is_mask(head)]
        inputs = [[self._tensor(entry) for entry in record["inputs"]] for record in self._records]
        nodes, ports = [], []
        for at, record in enumerate(self._records):
            name, operator, read = self._names[at], str(record["op"]), inputs[at]
            if operator == "null":
                if at not in self._outer:
                    ports.append(_port(name, _texts(record)))
                continue
            attributes = self._attributes[at]
            if operator in _LOSSES:
                read = read[:1]  # a label matters only in training
            elif operator.startswith("BatchNorm") and len(read) == 3:  # as in release 0.8
                read += [f"{name}_moving_mean", f"{name}_moving_var"]
                ports += [_port(moving, {}) for moving in read[3:]]
            elif operator == "_foreach":
                attributes, read = self._foreach(at, read)
            outputs = [self._tensor((at, index)) for index in range(self._output_counts[at])]
            nodes.append(SourceNode(name, operator, read, outputs, attributes))
        return SourceGraph(nodes, list({port.name: port for port in ports}.values()), heads, {})

    def _foreach(self, at: int, read: list[str]) -> tuple[dict[str, Any], list[str]]:
        """The node keeps its data and states as inputs, and its body captures the rest."""
        attributes, (content,) = self._attributes[at], self._records[at]["subgraphs"]
        data, states, rest = (
            attributes.get(name, ()) for name in ("in_data_locs", "in_state_locs", "remain_locs")
        )
        variables = [place for place, node in enumerate(content["nodes"]) if node["op"] == "null"]
        if sorted((*data, *states, *rest)) != list(range(len(variables))):
            raise ValueError(f"the inputs of {self._names[at]!r} do not fit its body")
        own = len(data) + len(states)
        outer = {variables[place]: name for place, name in zip(rest, read[own:], strict=True)}
        body = _Symbol(content, (*self._scope, self._names[at]), outer)
        ports = [Port(body._names[variables[place]]) for place in (*data, *states)]
        graph = body.graph()._replace(inputs=ports)
        return {"body": graph, "states": len(states)}, read[:own]

    def _unique_names(self) -> list[str]:
        """Operators may share a name. An output, or else the first, keeps it."""
        names = [
            "/".join([*self._scope[-1:], record["name"].encode().decode()])
            for record in self._records
        ]
        operators = [at for at, record in enumerate(self._records) if record["op"] != "null"]
        heads = {head[0] for head in self._heads}
        taken: set[str] = set()
        for at in sorted(operators, key=lambda at: at not in heads):
            if names[at] in taken:
                names[at] += f"#{at}"
            taken.add(names[at])
        return names

    def _is_mask(self, head: Sequence[int]) -> bool:
        return head[1] == 1 and self._attributes[head[0]].get("act_type") == "rrelu"

    def _tensor(self, entry: Sequence[int]) -> str:
        """The name that MXNet's `list_outputs` gives it."""
        at, index = entry[:2]
        if not (0 <= at < len(self._records) and index in range(_MOST_OUTPUTS)):
            raise ValueError(f"there is no output {index} of a node {at}")
        name, operator, attributes = self._names[at], self._records[at]["op"], self._attributes[at]
        self._output_counts[at] = max(self._output_counts[at], int(index) + 1)
        if operator == "null":
            return self._outer.get(at, name)
        if operator == "RNN":
            return name + ("_output", "_state_output", "_statecell_output")[index]
        if operator == "_contrib_Proposal":
            return name + ("_output", "_score")[index]
        if operator in _OWN_SUFFIXES and not index:
            return f"{name}_{_OWN_SUFFIXES[operator]}"
        is_numbered = index or operator in _NUMBERED or _has_several_outputs(attributes)
        return f"{name}_output{index}" if is_numbered else f"{name}_output"


def _has_several_outputs(attributes: Mapping[str, Any]) -> bool:
    parts = attributes.get("num_outputs") or attributes.get("sections")
    return attributes.get("ret_typ") == "both" or (parts or len(attributes.get("indices", ()))) > 1


def _texts(record: Mapping[str, Any]) -> dict[str, str]:
    return {**record.get("attr", {}), **record.get("param", {}), **record.get("attrs", {})}


def _port(name: str, texts: Mapping[str, str]) -> Port:
    """Sizes of 0 or -1, and a type of -1, are unknown."""
    sizes, type = parse(texts.get("__shape__", "()")), parse(texts.get("__dtype__", "0"))
    shape = tuple(size if isinstance(size, int) and size > 0 else Range() for size in sizes or ())
    return Port(name, element_type(0 if type == -1 else type), shape or None)
