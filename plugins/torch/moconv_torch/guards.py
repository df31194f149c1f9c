"""What the export has assumed of open sizes, such as the side of an `if`, the IR checks.

Such a guard is Python text. It is parsed into records, and never evaluated.
"""

import ast
import re
from collections.abc import Sequence

from moconv.graph import ElementType, types
from moconv.source import Input, SourceNode
from moconv_torch.writes import alias

GUARDED = "guarded"
_OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.USub: "neg",
}  # fmt: skip
_FUNCTIONS = {
    "max": "torch.sym_max", "min": "torch.sym_min",
    "abs": "_operator.abs", "round": "builtins.round",
}  # fmt: skip
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
# An argument, such as L['batch'].images[0], and perhaps one of its sizes.
_TERM = re.compile(r"\bL((?:\[[^][]*\]|\.\w+\b(?!\())+)(?:\.size\(\)\[(\d+)\])?")
_LONGEST = 2000


def conditions(guards: Sequence[str], inputs: Sequence[str], nodes: list[SourceNode]) -> list[str]:
    """Adds the records, and returns the name of each result. A constant among the inputs is ""."""
    names = {_words(name): name for name in inputs if name}
    names |= {("flat", "args", str(at)): name for at, name in enumerate(inputs)}  # if strict

    def input_at(path: str) -> str | None:
        plain = path.strip("[']")
        return plain if plain in inputs else names.get(_words(path))

    def add(operator: str, type: ElementType, **arguments: object) -> str:
        read = [x for x in arguments.values() if isinstance(x, str)]
        attributes = {
            k: Input(read.index(x)) if isinstance(x, str) else x for k, x in arguments.items()
        }
        name = f"guard#{len(nodes)}"
        nodes.append(SourceNode(name, operator, read, [name], attributes, types=[type]))
        return name

    def emit(tree: ast.expr) -> object:
        text = ast.unparse(tree)
        if re.fullmatch(r"-?[\d.]+", text):
            return float(text) if "." in text else int(text)
        if (term := _TERM.fullmatch(text)) and (name := input_at(term[1])):
            return add("aten.sym_size", types.i64, x=name, dim=int(term[2])) if term[2] else name
        is_real = bool(re.search(r"\d\.\d|sym_float| / ", text)) and not text.startswith("math.")
        if isinstance(tree, ast.Call):
            function = ast.unparse(tree.func)
            operator, operands = _FUNCTIONS.get(function, function), tree.args
        elif isinstance(tree, ast.BinOp | ast.UnaryOp):
            operator = f"_operator.{_OPERATORS.get(type(tree.op))}"
            operands = [tree.left, tree.right] if isinstance(tree, ast.BinOp) else [tree.operand]
        else:
            operator, operands = f"a guard on {text}", []
        arguments = dict(zip("ab", map(emit, operands), strict=False))
        return add(operator, types.f64 if is_real else types.i64, **arguments)

    results = []
    for guard in guards:
        is_on_inputs = any(size or input_at(path) for path, size in _TERM.findall(guard))
        if not is_on_inputs or ".stride()" in guard or ".storage_offset()" in guard:
            continue
        match re.split(r" ([=!<>]=|[<>]) ", guard):
            case [left, sign, right] if not _rules_out_1(left, sign, right):
                a, b = (emit(ast.parse(x[:_LONGEST], mode="eval").body) for x in (left, right))
                results.append(add(f"_operator.{_COMPARISONS[sign]}", types.boolean, a=a, b=b))
    return results


def _words(path: str) -> tuple[str, ...]:
    """What is left of an argument's path in its input's name."""
    return tuple(re.findall("[a-z0-9]+", path.lower()))


def _rules_out_1(left: str, sign: str, right: str) -> bool:
    """PyTorch assumes that no open size is 1, so that its strides differ. The IR has no strides."""
    if sign in ("<", "<="):
        left, sign, right = right, sign.replace("<", ">"), left
    if sign in ("==", ">="):
        return sign == ">=" and right == "2"
    divides_by_a_size = sign == "!=" and re.search(r"% \D", left)
    is_a_factor = right == "1" or re.search(rf"(?<![\w.]){re.escape(right)}\*", left)
    shares_a_size = set(_TERM.findall(left)) & set(_TERM.findall(right))
    return bool(divides_by_a_size or is_a_factor or (shares_a_size and "*" in left + right))


def guarded(source: str, checks: Sequence[str], name: str) -> SourceNode:
    attributes = {"x": Input(0), "checks": tuple(Input(at + 1) for at in range(len(checks)))}
    return SourceNode(name, GUARDED, [source, *checks], [name], attributes)


def unguarded(nodes: Sequence[SourceNode]) -> list[SourceNode]:
    return [alias(x.inputs[0], x.name) if x.operator == GUARDED else x for x in nodes]
