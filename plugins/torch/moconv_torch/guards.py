"""Makes the converted model check what the export has assumed of open sizes.

Such a guard is Python text. It is parsed into records, and never evaluated.
"""

import ast
import re
from collections.abc import Container, Mapping, Sequence
from functools import reduce
from typing import Any

from moconv.graph import ElementType, types
from moconv.source import Input, SourceNode, reachable
from moconv_torch.assumptions import conjuncts, declared_guards, is_about_strides
from moconv_torch.formulas import Samples, Sizes, call_of, formula_of, parsed, sampled

GUARDED = "guarded"
_TESTS = {
    "Eq": "_operator.eq", "NotEq": "_operator.ne", "Lt": "_operator.lt", "LtE": "_operator.le",
    "Gt": "_operator.gt", "GtE": "_operator.ge", "And": "_operator.and_", "Or": "_operator.or_",
    "Not": "torch.sym_not",
}  # fmt: skip
_ARITHMETIC = {
    "Add": "_operator.add", "Sub": "_operator.sub", "Mult": "_operator.mul",
    "Div": "_operator.truediv", "FloorDiv": "_operator.floordiv", "Mod": "_operator.mod",
    "Pow": "_operator.pow", "USub": "_operator.neg", "abs": "_operator.abs",
    "max": "torch.sym_max", "min": "torch.sym_min", "round": "builtins.round",
}  # fmt: skip
_GIVING_FLOATS = ("Div", "torch.sym_float", "torch._sym_sqrt")
_GIVING_INTEGERS = ("math.ceil", "math.floor", "math.trunc", "round")
# An argument, such as L['batch'].images[0], and perhaps one of its sizes.
_TERM = re.compile(r"\bL((?:\[[^][]*\]|\.\w+\b(?!\())+)(?:\.size\(\)\[(\d+)\])?")


class GuardReader:
    """Turns a program's guards into records. A constant among the inputs is ""."""

    def __init__(self, program: Any, inputs: Sequence[str], nodes: list[SourceNode]) -> None:
        self._program, self._graph = program, program["graph_module"]["graph"]
        self._inputs, self._nodes = inputs, nodes
        self._names = {_words(name): name for name in inputs if name}
        self._names |= {("flat", "args", str(at)): x for at, x in enumerate(inputs)}  # if strict
        self._types: dict[object, ElementType] = {}

    def read(self, sizes: Sizes, own: Sequence[str]) -> list[str]:
        """Adds the records, and returns the name of each condition. The `own` ones always count."""
        formulas = {
            f"L['flat_args'][{at}].size()[{axis}]": formula_of(size)
            for at, name in enumerate(self._inputs)
            for axis, size in enumerate(self._graph["tensor_values"].get(name, {}).get("sizes", ()))
            if "as_expr" in size
        }
        declared = declared_guards(formulas, self._program["range_constraints"])
        recorded = (
            part
            for text in dict.fromkeys(self._program.get("guards_code", ()))
            for part in conjuncts(parsed(text))
            if not is_about_strides(part, sizes, self._samples)
            and self._is_on_sizes(ast.unparse(part))
        )
        return [str(self._emit(guard)) for guard in (*map(parsed, (*declared, *own)), *recorded)]

    def _is_on_sizes(self, guard: str) -> bool:
        is_on_inputs = any(size or self._input_at(path) for path, size in _TERM.findall(guard))
        return is_on_inputs and ".stride()" not in guard and ".storage_offset()" not in guard

    def _input_at(self, path: str) -> str | None:
        plain = path.strip("[']")
        return plain if plain in self._inputs else self._names.get(_words(path))

    def _term(self, tree: ast.expr) -> tuple[str, int | None] | None:
        """The input that the tree stands for, and the axis if it is one of its sizes."""
        if not isinstance(tree, ast.Subscript | ast.Attribute):
            return None
        if (term := _TERM.fullmatch(ast.unparse(tree))) and (name := self._input_at(term[1])):
            return name, int(term[2]) if term[2] else None
        return None

    def _samples(self, tree: ast.expr) -> Samples | None:
        match self._term(tree):
            case str(name), int(axis):
                size = self._graph["tensor_values"][name]["sizes"][axis]
                return sampled(parsed(formula_of(size)))
            case str(name), None if name in self._graph["sym_int_values"]:
                return sampled(parsed(formula_of(self._graph["sym_int_values"][name])))
        return None

    def _emit(self, tree: ast.expr) -> object:
        """A number, or the name of the record that computes it."""
        match tree:
            case ast.Constant(int(number) | float(number)):
                return number
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return -number
        match self._term(tree):
            case str(name), int(axis):
                return self._add("aten.sym_size", types.i64, x=name, dim=axis)
            case str(name), None:
                return name
        function, trees = call_of(tree)
        operands = list(map(self._emit, trees))
        if not operands:  # no extractor has this name, so the model is refused
            return self._add(f"a guard on {ast.unparse(tree)}", types.i64)
        operator, type = (
            (_TESTS | _ARITHMETIC).get(function, function),
            self._type(function, operands),
        )
        if len(operands) == 1:
            return self._add(operator, type, a=operands[0])
        return reduce(lambda a, b: self._add(operator, type, a=a, b=b), operands)

    def _type(self, function: str, operands: Sequence[object]) -> ElementType:
        if function in _TESTS:
            return types.boolean
        has_float = any(isinstance(x, float) or self._types.get(x) is types.f64 for x in operands)
        is_float = function in _GIVING_FLOATS or (has_float and function not in _GIVING_INTEGERS)
        return types.f64 if is_float else types.i64

    def _add(self, operator: str, type: ElementType, **arguments: object) -> str:
        read = [x for x in arguments.values() if isinstance(x, str)]
        attributes = {
            k: Input(read.index(x)) if isinstance(x, str) else x for k, x in arguments.items()
        }
        name = f"guard#{len(self._nodes)}"
        self._nodes.append(SourceNode(name, operator, read, [name], attributes, types=[type]))
        self._types[name] = type
        return name


def _words(path: str) -> tuple[str, ...]:
    """What is left of an argument's path in its input's name."""
    return tuple(re.findall("[a-z0-9]+", path.lower()))


def renamed(nodes: Sequence[SourceNode], names: Mapping[str, str]) -> list[SourceNode]:
    return [
        node._replace(
            inputs=[names.get(x, x) for x in node.inputs],
            outputs=[names.get(x, x) for x in node.outputs],
        )
        for node in nodes
    ]


def guarded(
    nodes: Sequence[SourceNode], outputs: Sequence[str], checks: Sequence[str]
) -> list[SourceNode]:
    """The nodes, with these outputs made to fail unless all the checks hold."""
    if not checks:
        return list(nodes)
    computed = {name for node in nodes for name in node.outputs}
    unchecked = {name: f"{name}#unchecked" for name in outputs if name in computed}
    attributes = {"x": Input(0), "checks": tuple(Input(at + 1) for at in range(len(checks)))}
    checks = [unchecked.get(x, x) for x in checks]
    return renamed(nodes, unchecked) + [
        SourceNode(name, GUARDED, [source, *checks], [name], attributes)
        for name, source in unchecked.items()
    ]


def within_cut(
    checks: Sequence[str],
    nodes: Sequence[SourceNode],
    inputs: Container[str],
    outputs: Sequence[str],
) -> list[str]:
    """The checks that need none of the inputs that the outputs can do without."""
    sources = {name: node.inputs for node in nodes for name in node.outputs if name not in inputs}

    def inputs_behind(names: Sequence[str]) -> set[str]:
        return {x for x in reachable(names, lambda x: sources.get(x, ())) if x in inputs}

    needed = inputs_behind(outputs)
    return [check for check in checks if inputs_behind([check]) <= needed]
