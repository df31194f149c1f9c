"""Turns a program's nodes into records. Argument names tell an operator's overloads apart."""

from collections.abc import Callable, Sequence
from typing import Any

from moconv.graph import ElementType, Ints, types
from moconv.source import Input, Port, SourceGraph, SourceNode
from moconv_torch.aliases import operator_of
from moconv_torch.assumptions import is_about_strides
from moconv_torch.files.archive import ELEMENT_TYPES, is_complex
from moconv_torch.formulas import Sizes, formula_of, parsed, sampled
from moconv_torch.guards import guarded
from moconv_torch.pairs import on_pairs
from moconv_torch.places import place_in
from moconv_torch.views import VIEWS_OF_EACH, example, has_out_argument, is_view, is_whole
from moconv_torch.writes import Writes, alias

_WITHOUT_EFFECT = {
    "copy", "cudnn_enable", "cudnn_enabled", "device", "implicit", "layout", "memory_format",
    "non_blocking", "pin_memory", "requires_grad", "sparse", "sparse_grad",
}  # fmt: skip
_WRAPPERS = ("higher_order.wrap_with_set_grad_enabled", "higher_order.wrap_with_autocast")
_PLURALS = {("aten.isin", "element"): "elements", ("aten.isin", "test_element"): "test_elements"}
_GROWING = ("_operator.mul", "_operator.pow")
_SCALAR_TYPES = {"sym_int": types.i64, "sym_float": types.f64, "sym_bool": types.boolean}


def names_in(argument: Any) -> list[str]:
    """The tensors and computed numbers that an argument refers to."""
    names: list[str] = []
    _value(argument, names.append)
    return names


def _value(argument: Any, refer: Callable[[str], object]) -> Any:
    ((kind, value),) = argument.items()
    if kind in ("as_tensor", "as_name"):
        return refer(str(value["name"] if kind == "as_tensor" else value))
    if kind == "as_tensors":
        return tuple([refer(str(x["name"])) for x in value])
    if kind in ("as_sym_int", "as_sym_float", "as_sym_bool", "as_optional_tensor"):
        return _value(value, refer)
    if kind in ("as_sym_ints", "as_sym_floats", "as_sym_bools", "as_optional_tensors"):
        return tuple([_value(x, refer) for x in value])
    if kind in ("as_float", "as_floats"):  # infinity is stored as a word
        return float(value) if kind == "as_float" else tuple(map(float, value))
    if kind == "as_complex":
        return complex(float(value["real"]), float(value["imag"]))
    return None if kind == "as_none" else tuple(value) if isinstance(value, list) else value


class GraphReader:
    def __init__(self, nodes: list[SourceNode], sizes: Sizes) -> None:
        self._nodes, self._sizes = nodes, sizes
        self.writes = Writes(nodes)
        self.assertions: list[str] = []
        """The names of the conditions that the program checks as it runs."""

    def read(self, graph: Any, prefix: str = "", given: Sequence[str] = ()) -> list[list[str]]:
        """Adds its nodes, and returns the names in each of its outputs."""
        renamed = dict(
            zip((x for item in graph["inputs"] for x in names_in(item)), given, strict=False)
        )

        def name(stored: str) -> str:
            return renamed.get(stored, prefix + stored)

        for node in graph["nodes"]:
            target = node["target"].removeprefix("torch.ops.")
            outputs = [x for item in node["outputs"] for x in names_in(item)]
            if target.startswith("aten._assert_scalar"):
                self.assertions += map(name, self._asserted(graph, node))
            if not outputs and target.startswith(("aten._assert", "aten.sym_constrain")):
                continue
            if target in _WRAPPERS and not _casts_automatically(target, node):
                renamed |= zip(
                    outputs,
                    self._inlined(node, name, name(outputs[0]) if outputs else ""),
                    strict=False,
                )
            else:
                self._add(graph, target, node, outputs, name)
        results = [[name(x) for x in names_in(item)] for item in graph["outputs"]]
        return results if prefix else [list(map(self.writes.current, names)) for names in results]

    def _asserted(self, graph: Any, node: Any) -> list[str]:
        formulas = graph["sym_bool_values"]
        return [
            name
            for name in names_in(node["inputs"][0]["arg"])
            if not is_about_strides(parsed(formula_of(formulas[name])), self._sizes)
        ]

    def _may_overflow(self, number: Any) -> bool:
        """Whether a computed integer may be larger than any tensor's count of elements."""
        samples = sampled(parsed(formula_of(number)))
        return not samples or not self._sizes.counts_elements(samples)

    def _inlined(self, node: Any, name: Callable[[str], str], label: str) -> list[str]:
        arguments = [item["arg"] for item in node["inputs"]]
        (graph,) = (x["as_graph"]["graph"] for x in arguments if "as_graph" in x)
        given = [name(x) for argument in arguments for x in names_in(argument)]
        return [x for names in self.read(graph, f"{label}/", given) for x in names]

    def _add(
        self, graph: Any, target: str, node: Any, outputs: list[str], name: Callable[[str], str]
    ) -> None:
        tensors = graph["tensor_values"]
        operands = [tensors.get(x) for item in node["inputs"] for x in names_in(item["arg"])]
        operator, is_in_place, kind = operator_of(target, any(map(is_complex, operands)))
        inputs: list[str] = []

        def refer(stored: str) -> Input:
            inputs.append(stored)
            return Input(len(inputs) - 1)

        attributes: dict[str, Any] = {}
        for at, item in enumerate(node["inputs"]):
            key = "x" if item["name"] in ("self", "input") else item["name"] or f"argument_{at}"
            if "as_graph" in item["arg"]:
                attributes[key] = _body(item["arg"]["as_graph"]["graph"], self._sizes)
            elif "as_none" not in item["arg"] and not _is_implied(operator, key):
                key = _PLURALS.get((operator, key), key)
                attributes[key] = _value(item["arg"], refer)
        if operator == "aten.as_strided" and not is_whole(tensors[inputs[0]]):
            operator += " of a view"
        if target == "aten.where.default":  # of a condition alone
            operator, attributes = "aten.nonzero_numpy", {"x": attributes["condition"]}
        if target == "aten.stft.center":  # its defaults differ, and torch.stft never calls it
            operator += ".center"
        if operator == "aten.squeeze":
            attributes["example"] = example(tensors[inputs[0]], "sizes")
        if operator in _GROWING and (number := graph["sym_int_values"].get(outputs[0])):
            attributes["may_overflow"] = self._may_overflow(number)
        record = SourceNode(
            name(outputs[0]) if outputs else operator,
            operator,
            list(map(name, inputs)),
            list(map(name, outputs)),
            attributes,
            types=[_type(graph, x) for x in outputs],
            place=place_in(node["metadata"].get("stack_trace", "")),
        )
        results = [tensors.get(x) for x in outputs]
        promotions, record = on_pairs(record, [tensors.get(x) for x in inputs], results)
        for promotion in promotions:
            self.writes.add(promotion)
        shares_memory = is_view(kind, node, *(tensors.get(x) for x in (*inputs[:1], *outputs[:1])))
        if not outputs or has_out_argument(node):
            self.writes.refuse_writing(record)
        elif shares_memory and is_in_place:
            self.writes.reshape(record)
        elif shares_memory:
            self.writes.view(record, of_each=kind in VIEWS_OF_EACH)
        elif is_in_place:
            self.writes.write(record)
        elif len(outputs) == 1 and (shape := _empty_shape(results[0])):
            # Many of the runtime's ops cannot take a tensor without elements.
            self.writes.add(
                record._replace(operator="aten.empty", inputs=(), attributes={"size": shape})
            )
        else:
            self.writes.add(record)


def _is_implied(operator: str, key: str) -> bool:
    """The file gives each result's type, which is all that `dtype` changes, except in a view."""
    if not operator.startswith("aten."):
        return False
    return key in _WITHOUT_EFFECT or (key == "dtype" and operator != "aten.view")


def _casts_automatically(target: str, node: Any) -> bool:
    return target.endswith("autocast") and node["inputs"][2]["arg"] != {"as_bool": False}


def _body(graph: Any, sizes: Sizes) -> SourceGraph:
    nodes: list[SourceNode] = []
    reader = GraphReader(nodes, sizes)
    results = [x for names in reader.read(graph) for x in names]
    outputs = [f"#{at}" for at in range(len(results))]
    nodes += map(alias, results, outputs)
    inputs = [Port(name) for item in graph["inputs"] for name in names_in(item)]
    return SourceGraph(guarded(nodes, outputs, reader.assertions), inputs, outputs, {})


def _empty_shape(meta: Any) -> Ints | None:
    """A tensor's shape, if that is fixed and has no elements."""
    sizes = [size.get("as_int") for size in meta["sizes"]] if meta else []
    return (*sizes, *[2] * is_complex(meta)) if 0 in sizes and None not in sizes else None


def _type(graph: Any, name: str) -> ElementType | None:
    if name in graph["tensor_values"]:
        return ELEMENT_TYPES.get(graph["tensor_values"][name]["dtype"])
    return next((x for kind, x in _SCALAR_TYPES.items() if name in graph[f"{kind}_values"]), None)
