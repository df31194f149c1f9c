"""Turns a program's nodes into records. Argument names tell an operator's overloads apart."""

from collections.abc import Callable, Sequence
from typing import Any

from moconv.graph import ElementType, Ints, types
from moconv.source import Input, Port, SourceGraph, SourceNode
from moconv_torch.files.archive import ELEMENT_TYPES, is_contiguous
from moconv_torch.writes import Writes, alias

_WITHOUT_EFFECT = {
    "copy", "cudnn_enable", "cudnn_enabled", "device", "implicit", "layout", "memory_format",
    "non_blocking", "pin_memory", "requires_grad", "sparse", "sparse_grad",
}  # fmt: skip
_VIEWS = {
    "_unsafe_view", "alias", "alpha_dropout", "as_strided", "broadcast_to", "chunk", "detach",
    "diagonal", "dropout", "expand", "expand_as", "feature_dropout", "movedim", "mT", "narrow",
    "numpy_T", "permute", "select", "slice", "split", "split_with_sizes", "squeeze", "swapaxes",
    "t", "transpose", "unbind", "unflatten", "unfold", "unsqueeze", "view", "view_as",
}  # fmt: skip
_RESHAPES_IN_PLACE = {"detach", "squeeze", "t", "transpose", "unsqueeze"}
_WRAPPERS = ("higher_order.wrap_with_set_grad_enabled", "higher_order.wrap_with_autocast")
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
    return None if kind == "as_none" else tuple(value) if isinstance(value, list) else value


class GraphReader:
    def __init__(self, nodes: list[SourceNode]) -> None:
        self._nodes = nodes
        self.writes = Writes(nodes)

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

    def _inlined(self, node: Any, name: Callable[[str], str], label: str) -> list[str]:
        arguments = [item["arg"] for item in node["inputs"]]
        (graph,) = (x["as_graph"]["graph"] for x in arguments if "as_graph" in x)
        given = [name(x) for argument in arguments for x in names_in(argument)]
        return [x for names in self.read(graph, f"{label}/", given) for x in names]

    def _add(
        self, graph: Any, target: str, node: Any, outputs: list[str], name: Callable[[str], str]
    ) -> None:
        operator, is_in_place = _operator(target)
        inputs: list[str] = []

        def refer(stored: str) -> Input:
            inputs.append(stored)
            return Input(len(inputs) - 1)

        attributes = {}
        for at, item in enumerate(node["inputs"]):
            key = "x" if item["name"] in ("self", "input") else item["name"] or f"argument_{at}"
            if "as_graph" in item["arg"]:
                attributes[key] = _body(item["arg"]["as_graph"]["graph"])
            elif "as_none" not in item["arg"] and not _is_implied(operator, key):
                attributes[key] = _value(item["arg"], refer)
        tensors = graph["tensor_values"]
        if operator == "aten.as_strided" and not _is_whole(tensors[inputs[0]]):
            operator += " of a view"
        record = SourceNode(
            name(outputs[0]) if outputs else operator,
            operator,
            list(map(name, inputs)),
            list(map(name, outputs)),
            attributes,
            types=[_type(graph, x) for x in outputs],
        )
        kind = operator.removeprefix("aten.")
        if not outputs or "out" in attributes:
            self.writes.refuse_writing(record)
        elif is_in_place and kind in _RESHAPES_IN_PLACE:
            self.writes.reshape(record)
        elif is_in_place and kind not in _VIEWS:
            self.writes.write(record)
        elif kind in _VIEWS or _is_view_here(
            kind, node, *(tensors.get(x) for x in (*inputs[:1], *outputs[:1]))
        ):
            self.writes.view(record)
        else:
            self.writes.add(record)


def _operator(target: str) -> tuple[str, bool]:
    """And whether it works in place, as `add_` and `__iand__` do."""
    space, _, name = target.partition(".")
    if space in ("_operator", "math", "torch", "higher_order"):
        return target, False
    name = name.partition(".")[0]
    if name in ("__iand__", "__ior__", "__ixor__"):
        return f"{space}.{name.replace('i', '', 1)}", True
    is_in_place = name.endswith("_") and not name.endswith("__")
    return f"{space}.{name[:-1] if is_in_place else name}", is_in_place


def _is_implied(operator: str, key: str) -> bool:
    """The file gives each result's type, which is all that `dtype` changes, except in a view."""
    if not operator.startswith("aten."):
        return False
    return key in _WITHOUT_EFFECT or (key == "dtype" and operator != "aten.view")


def _casts_automatically(target: str, node: Any) -> bool:
    return target.endswith("autocast") and node["inputs"][2]["arg"] != {"as_bool": False}


def _body(graph: Any) -> SourceGraph:
    nodes: list[SourceNode] = []
    results = [x for names in GraphReader(nodes).read(graph) for x in names]
    nodes += [alias(name, f"#{at}") for at, name in enumerate(results)]
    inputs = [Port(name) for item in graph["inputs"] for name in names_in(item)]
    return SourceGraph(nodes, inputs, [f"#{at}" for at in range(len(results))], {})


def _type(graph: Any, name: str) -> ElementType | None:
    if name in graph["tensor_values"]:
        return ELEMENT_TYPES.get(graph["tensor_values"][name]["dtype"])
    return next((x for kind, x in _SCALAR_TYPES.items() if name in graph[f"{kind}_values"]), None)


def _example(meta: Any, key: str) -> Ints:
    """The sizes or strides that a tensor had for the example input."""
    numbers = (x["as_expr"]["hint"] or {"as_int": -1} if "as_expr" in x else x for x in meta[key])
    return tuple(x["as_int"] for x in numbers)


def _is_dense(meta: Any) -> bool:
    return is_contiguous(_example(meta, "sizes"), _example(meta, "strides"))


def _is_whole(meta: Any) -> bool:
    return _is_dense(meta) and meta["storage_offset"] == {"as_int": 0}


def _is_view_here(kind: str, node: Any, source: Any = None, result: Any = None) -> bool:
    """Some operators copy only when they must, which the strides give away."""
    if kind in ("reshape", "reshape_as", "flatten"):
        return _is_dense(source) == _is_dense(result)
    if kind in ("contiguous", "to", "type_as"):
        is_forced = any(x["name"] == "copy" and x["arg"]["as_bool"] for x in node["inputs"])
        return not is_forced and all(source[key] == result[key] for key in ("dtype", "strides"))
    return False
