"""Elementwise arithmetic, comparisons and casts."""

from collections.abc import Callable
from functools import reduce
from math import pi
from typing import TypeAlias

from moconv import ConversionError, ops
from moconv.graph import ElementType, Value, constant, types
from moconv.lowerings.accurate import logarithm, remainder
from moconv.lowerings.arithmetic import expm1, log1p, power, trunc
from moconv.lowerings.basics import along, cast, size
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_mxnet.extractors.conventions import in_type, is_numpy

extractor = Extractors()


def _round_half_away(x: Value) -> Value:
    whole = trunc(x)
    return whole + ops.Select(ops.Abs(x - whole) >= 0.5, ops.Sign(x), 0)


def _truth(x: Value) -> Value:
    return x if x.type is types.boolean else ~ops.Equal(x, 0)


def _common_type(a: Value, b: Value) -> ElementType:
    return max(a.type, b.type, key=lambda type: (type.is_float, type.is_integer, type.bits))


_EXACT: dict[str, Callable[[Value], Value]] = {
    "abs": ops.Abs,
    "negative": ops.Negative,
    "sign": ops.Sign,
    "square": lambda x: x * x,
}
_OF_FLOATS: dict[str, Callable[[Value], Value]] = {
    "arccos": ops.Acos,
    "arccosh": ops.Acosh,
    "arcsin": ops.Asin,
    "arcsinh": ops.Asinh,
    "arctan": ops.Atan,
    "arctanh": ops.Atanh,
    "cbrt": lambda x: ops.Sign(x) * ops.Abs(x) ** (1 / 3),
    "ceil": ops.Ceiling,
    "cos": ops.Cos,
    "cosh": ops.Cosh,
    "degrees": lambda x: x * (180 / pi),
    "erf": ops.Erf,
    "exp": ops.Exp,
    "expm1": expm1,
    "fix": trunc,
    "floor": ops.Floor,
    "log": ops.Log,
    "log10": lambda x: logarithm(x, 10),
    "log1p": log1p,
    "log2": lambda x: logarithm(x, 2),
    "radians": lambda x: x * (pi / 180),
    "rcbrt": lambda x: ops.Sign(x) * ops.Abs(x) ** (-1 / 3),
    "reciprocal": lambda x: 1 / x,
    "rint": lambda x: ops.Select(x - ops.Floor(x) <= 0.5, ops.Floor(x), ops.Ceiling(x)),
    "round": _round_half_away,
    "rsqrt": lambda x: 1 / ops.Sqrt(x),
    "sin": ops.Sin,
    "sinh": ops.Sinh,
    "sqrt": ops.Sqrt,
    "tan": ops.Tan,
    "tanh": ops.Tanh,
    "trunc": trunc,
}
_CLASSIC_ONLY = ("abs", "erf", "rcbrt", "round", "rsqrt")
_UNARY = {name: name for name in _EXACT | _OF_FLOATS}
_UNARY |= {f"_npi_{name}": name for name in _UNARY if name not in _CLASSIC_ONLY}
_UNARY["_npi_absolute"] = "abs"


@extractor.each(_UNARY)
def unary(name: str, x: Value) -> Value:
    if name in _EXACT:
        return _EXACT[name](x)
    if not x.type.is_float:
        raise ConversionError(f"it is supported for floats, not for {x.type}")
    return _OF_FLOATS[name](x)


_Formula: TypeAlias = Callable[[Value, Value], Value]
_FORMULAS: dict[str, _Formula] = {
    "add": ops.Add,
    "sub": ops.Subtract,
    "mul": ops.Multiply,
    "div": ops.Divide,
    "true_divide": lambda a, b: (
        a / b if a.type.is_float else cast(a, types.f32) / cast(b, types.f32)
    ),
    "mod": lambda a, b: ops.Select(ops.Equal(b, 0), 0, remainder(a, b)),
    "power": power,
    "maximum": ops.Maximum,
    "minimum": ops.Minimum,
    "hypot": lambda a, b: ops.Sqrt(a * a + b * b),
    "equal": ops.Equal,
    "not_equal": lambda a, b: ~ops.Equal(a, b),
    "greater": ops.Greater,
    "greater_equal": ops.GreaterEqual,
    "lesser": ops.Less,
    "lesser_equal": ops.LessEqual,
    "logical_and": lambda a, b: _truth(a) & _truth(b),
    "logical_or": lambda a, b: _truth(a) | _truth(b),
    "logical_xor": lambda a, b: ops.LogicalXor(_truth(a), _truth(b)),
}
_CLASSIC_NAMES = {"add": "plus", "sub": "minus"}
_NUMPY_NAMES = {
    "sub": "subtract",
    "mul": "multiply",
    "lesser": "less",
    "lesser_equal": "less_equal",
}
_REVERSIBLE = ("sub", "div", "true_divide", "mod", "power")

_BINARY: dict[str, _Formula] = {}
_WITH_SCALAR: dict[str, _Formula] = {}


def _add_spellings(name: str, formula: _Formula) -> None:
    """Such as _minus, _Minus, broadcast_sub, _rminus_scalar, _RMinusScalar and _npi_subtract."""

    def reverse(a: Value, b: Value) -> Value:
        return formula(b, a)

    classic, numpy = _CLASSIC_NAMES.get(name, name), _NUMPY_NAMES.get(name, name)
    old = classic.title()
    tensors: list[str] = []
    scalars: dict[str, str] = {}
    if name != "true_divide":
        tensors += [f"_{classic}", f"_{old}", f"broadcast_{name}", f"broadcast_{classic}"]
        scalars[f"_{classic}_scalar"] = f"_r{classic}_scalar"
        scalars[f"_{old.replace('_', '')}Scalar"] = f"_R{old}Scalar"
    if name in ("add", "sub", "mul", "div"):
        tensors += [f"elemwise_{name}", f"_{name}"]
    if name != "div" and not name.startswith("logical"):
        tensors.append(f"_npi_{numpy}")
        scalars[f"_npi_{numpy}_scalar"] = f"_npi_r{numpy}_scalar"
    _BINARY.update(dict.fromkeys(tensors, formula))
    _WITH_SCALAR.update(dict.fromkeys(scalars, formula))
    if name in _REVERSIBLE:
        _WITH_SCALAR.update(dict.fromkeys(scalars.values(), reverse))


for _name, _formula in _FORMULAS.items():
    _add_spellings(_name, _formula)


@extractor.each(_BINARY)
def binary(formula: _Formula, a: Value, b: Value, *, node: SourceNode) -> Value:
    """A classic comparison gives numbers of its operands' type."""
    type = _common_type(a, b)
    y = formula(cast(a, type), cast(b, type))
    return y if is_numpy(node) else cast(y, type)


@extractor.each(_WITH_SCALAR)
def with_scalar(
    formula: _Formula, x: Value, *, scalar: float, is_int: bool = True, node: SourceNode
) -> Value:
    if not x.type.is_float and (scalar % 1 or not is_int):
        raise ConversionError(
            f"a float scalar on {x.type} is not supported, as its result differs between MXNet's "
            "releases",
            advice="Cast to a float type first.",
        )
    y = formula(x, constant(scalar, x.type))
    return y if is_numpy(node) else cast(y, x.type)


@extractor("add_n", "ElementWiseSum")
def add_n(first: Value, *rest: Value) -> Value:
    return reduce(ops.Add, rest, first)


@extractor("logical_not", "_npi_logical_not")
def logical_not(x: Value, *, node: SourceNode) -> Value:
    return ~_truth(x) if is_numpy(node) else cast(~_truth(x), x.type)


@extractor("clip", "_npi_clip")
def clip(x: Value, *, a_min: float, a_max: float) -> Value:
    if a_min > a_max:
        raise ConversionError(f"a_min ({a_min}) is above a_max ({a_max})")
    return ops.Clamp(x, min=float(a_min), max=float(a_max))


@extractor("where", "_npi_where")
def where(condition: Value, a: Value, b: Value, *, node: SourceNode) -> Value:
    """The classic one also takes a condition for each row."""
    condition = condition if is_numpy(node) else along(condition, 0, a.rank)
    return ops.Select(_truth(condition), a, b)


@extractor("_npi_where_lscalar", "_npi_where_rscalar")
def where_scalar(condition: Value, x: Value, *, scalar: float, node: SourceNode) -> Value:
    """The name says on which side the scalar stands."""
    chosen = _truth(condition) if "rscalar" in node.operator else ~_truth(condition)
    return ops.Select(chosen, x, constant(scalar, x.type))


@extractor("Cast", "cast", "_npx_cast")
def cast_(x: Value, *, dtype: str) -> Value:
    return in_type(x, dtype)


@extractor("amp_cast")
def amp_cast(x: Value, *, dtype: str) -> Value:
    return in_type(x, dtype) if x.type.is_float else x


@extractor("_contrib_div_sqrt_dim")
def div_sqrt_dim(x: Value) -> Value:
    return x / ops.Sqrt(cast(size(x, -1), x.type))
