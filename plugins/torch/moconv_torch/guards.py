"""Where the export has assumed a number for some function of open sizes, the IR checks that.

Such a guard is Python text. It is parsed into records, and never evaluated.
"""

import ast
import re
from collections.abc import Sequence

from moconv.graph import ElementType, types
from moconv.source import Input, SourceNode

GUARDED = "guarded"
_OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.USub: "neg",
}  # fmt: skip
_FUNCTIONS = {"max": "torch.sym_max", "min": "torch.sym_min"}
_LONGEST = 2000


def conditions(guards: Sequence[str], nodes: list[SourceNode]) -> list[str]:
    """Adds the records, and returns the name of each result."""

    def add(operator: str, type: ElementType, **arguments: object) -> str:
        names = [x for x in arguments.values() if isinstance(x, str)]
        attributes = {
            k: Input(names.index(x)) if isinstance(x, str) else x for k, x in arguments.items()
        }
        name = f"guard#{len(nodes)}"
        nodes.append(SourceNode(name, operator, names, [name], attributes, types=[type]))
        return name

    def emit(tree: ast.expr) -> object:
        text = ast.unparse(tree)
        if re.fullmatch(r"-?[\d.]+", text):
            return float(text) if "." in text else int(text)
        if size := re.fullmatch(r"L((?:\['?\w+'?\])+)\.size\(\)\[(\d+)\]", text):
            name = "_".join(re.findall(r"\w+", size[1])).lower()
            return add("aten.sym_size", types.i64, x=name, dim=int(size[2]))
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
        left, _, right = guard.rpartition(" == ")
        if ".size()" in left and right.isdigit() and not re.search("[<>=]", left):
            value = emit(ast.parse(left[:_LONGEST], mode="eval").body)
            results.append(add("_operator.eq", types.boolean, a=value, b=int(right)))
    return results


def guarded(source: str, checks: Sequence[str], name: str) -> SourceNode:
    attributes = {"x": Input(0), "checks": tuple(Input(at + 1) for at in range(len(checks)))}
    return SourceNode(name, GUARDED, [source, *checks], [name], attributes)
