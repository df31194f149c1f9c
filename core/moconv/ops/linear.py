"""Products of matrices, and attention."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from moconv.errors import ConversionError
from moconv.graph import Dim, Dims, Shape, Value, op
from moconv.graph.dims import broadcast, same


@op(opset="opset1", alike=slice(None))
def MatMul(a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Shape:
    """The matrix product over the last two axes, as numpy's. The others broadcast."""
    if not a.rank or not b.rank:
        raise ConversionError("a scalar is not a matrix")
    left = a.dims[-2:][::-1] if transpose_a else a.dims[-2:]
    right = b.dims[-2:][::-1] if transpose_b else b.dims[-2:]
    same(left[-1], right[0], "the inner sizes of the matrices")
    return broadcast(a.dims[:-2], b.dims[:-2]) + left[:-1] + right[1:]


def _without_spaces(inputs: Sequence[Value], attributes: dict[str, Any]) -> None:
    attributes["equation"] = attributes["equation"].replace(" ", "")


@op(opset="opset7", alike=slice(None), complete=_without_spaces)
def Einsum(*operands: Value, equation: str) -> Shape:
    """The sum of products that an equation such as `bij,bjk->bik` spells, as numpy's."""
    left, arrow, result = equation.replace("...", "*").partition("->")
    terms = left.split(",")
    if not arrow:
        once = [label for label, count in Counter(left).items() if count == 1 and label.isalpha()]
        result = ("*" if "*" in left else "") + "".join(sorted(once))
    misfit = ConversionError(f"the equation {equation!r} does not fit the inputs")
    if len(terms) != len(operands) or len(set(result)) != len(result):
        raise misfit
    sizes: dict[str, Dims] = {"*": ()}
    for term, operand in zip(terms, operands, strict=True):
        dims: list[Dim] = list(operand.dims)
        spare = len(dims) - len(term.replace("*", ""))
        if spare < 0 or (spare and "*" not in term) or term.count("*") > 1:
            raise misfit
        for label in term:
            if label != "*" and not (label.isascii() and label.isalpha()):
                raise misfit
            count = spare if label == "*" else 1
            sizes[label] = broadcast(tuple(dims[:count]), sizes.get(label, ()))
            del dims[:count]
    if not sizes.keys() >= set(result):
        raise misfit
    return tuple(dim for label in result for dim in sizes[label])


@op(opset="opset13", alike=slice(3))
def ScaledDotProductAttention(
    query: Value,
    key: Value,
    value: Value,
    mask: Value | None = None,
    scale: Value | None = None,
    *,
    causal: bool = False,
) -> Shape:
    """softmax(query @ key.T * scale + mask) @ value. The default scale is 1 / sqrt(head size).

    A boolean mask says which keys take part. `causal` hides the keys after each query instead.
    """
    if min(query.rank, key.rank, value.rank) < 3:
        raise ConversionError("query, key and value need at least 3 axes")
    same(query.dims[-1], key.dims[-1], "the head sizes of query and key")
    keys = same(key.dims[-2], value.dims[-2], "the lengths of key and value")
    batch = broadcast(broadcast(query.dims[:-2], key.dims[:-2]), value.dims[:-2])
    if mask is not None:
        broadcast((*batch, query.dims[-2], keys), mask.dims)
    return (*batch, query.dims[-2], value.dims[-1])
