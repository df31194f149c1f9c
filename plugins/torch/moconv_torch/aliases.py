"""Which extractor a node needs. ATen has several names for many an operator."""

from typing import NamedTuple

from moconv_torch.views import VIEWS

_ALIASES = {
    "absolute": "abs", "arccos": "acos", "arccosh": "acosh", "arcsin": "asin", "arcsinh": "asinh",
    "arctan": "atan", "arctan2": "atan2", "arctanh": "atanh", "argwhere": "nonzero",
    "divide": "div", "fix": "trunc", "ger": "outer", "greater": "gt", "greater_equal": "ge",
    "less": "lt", "less_equal": "le", "linalg_matmul": "matmul", "moveaxis": "movedim",
    "multiply": "mul", "negative": "neg", "not_equal": "ne", "positive": "alias",
    "ravel": "flatten", "resolve_conj": "alias", "resolve_neg": "alias", "row_stack": "vstack",
    "special_erf": "erf", "special_erfc": "erfc", "special_exp2": "exp2",
    "special_expit": "sigmoid", "special_expm1": "expm1", "special_log1p": "log1p",
    "special_log_softmax": "log_softmax", "special_logit": "logit",
    "special_logsumexp": "logsumexp", "special_round": "round", "special_sinc": "sinc",
    "special_softmax": "softmax", "special_xlogy": "xlogy", "subtract": "sub",
    "swapdims": "transpose", "trapz": "trapezoid", "unsafe_chunk": "chunk",
    "unsafe_split": "split", "unsafe_split_with_sizes": "split_with_sizes",
}  # fmt: skip
_FOR_REALS = {
    "_conj": "alias", "adjoint": "mT", "conj": "alias", "conj_physical": "alias", "mH": "mT",
    "matrix_H": "t", "real": "alias", "sgn": "sign",
}  # fmt: skip


class Operator(NamedTuple):
    name: str
    """That of its extractor."""
    is_in_place: bool
    stored_name: str
    """The file's, without a namespace, an overload or the mark of working in place."""


def operator_of(target: str, is_complex: bool = False) -> Operator:
    space, _, name = target.partition(".")
    if space in ("_operator", "math", "torch", "higher_order"):
        return Operator(target, False, target)
    name = name.partition(".")[0]
    if name in ("__iand__", "__ior__", "__ixor__"):
        return Operator(f"{space}.{name.replace('i', '', 1)}", True, name)
    is_in_place = name.endswith("_") and not name.endswith("__")
    name = name[:-1] if is_in_place else name
    usual = _usual_name(name, is_complex) if space == "aten" else name
    return Operator(f"{space}.{usual}", is_in_place, name)


def _usual_name(name: str, is_complex: bool) -> str:
    """That of an operator which computes the same. For `view_copy` it is `view`."""
    if name.removesuffix("_copy") in VIEWS:
        name = name.removesuffix("_copy")
    return _ALIASES.get(name, name) if is_complex or name not in _FOR_REALS else _FOR_REALS[name]
