"""What the export has assumed of open sizes, such as the side of an `if`, the IR checks.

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
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_SIZE = re.compile(r"L((?:\['?\w+'?\])+)\.size\(\)\[(\d+)\]")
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
        if size := _SIZE.fullmatch(text):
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
        match re.split(r" ([=!<>]=|[<>]) ", guard):
            case [left, sign, right] if ".size()" in guard and not _rules_out_1(left, sign, right):
                a, b = (emit(ast.parse(x[:_LONGEST], mode="eval").body) for x in (left, right))
                results.append(add(f"_operator.{_COMPARISONS[sign]}", types.boolean, a=a, b=b))
    return results


def _rules_out_1(left: str, sign: str, right: str) -> bool:
    """PyTorch assumes that no open size is 1, so that its strides differ. The IR has no strides."""
    if sign in ("<", "<="):
        left, sign, right = right, sign.replace("<", ">"), left
    if sign in ("==", ">="):
        return sign == ">=" and right == "2"
    divides_by_a_size = sign == "!=" and re.search(r"% \D", left)
    is_a_factor = right == "1" or re.search(rf"(?<![\w.]){re.escape(right)}\*", left)
    shares_a_size = set(_SIZE.findall(left)) & set(_SIZE.findall(right))
    return bool(divides_by_a_size or is_a_factor or (shares_a_size and "*" in left + right))


def guarded(source: str, checks: Sequence[str], name: str) -> SourceNode:
    attributes = {"x": Input(0), "checks": tuple(Input(at + 1) for at in range(len(checks)))}
    return SourceNode(name, GUARDED, [source, *checks], [name], attributes)
