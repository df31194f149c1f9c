"""Norms of vectors and matrices, and distances."""

from math import inf

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.graph.dims import normal_axis
from moconv.lowerings.accurate import at_least_f32
from moconv.lowerings.basics import arange, cast, size
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import Axes, axes_of, promoted, reduced, result_type
from moconv_torch.extractors.shaping import broadcast_tensors

extractor = Extractors(by_name=True)


@extractor("aten.linalg_vector_norm")
def vector_norm(
    x: Value, node: SourceNode, ord: float = 2, dim: Axes = (), keepdim: bool = False
) -> Value:
    x = at_least_f32(cast(x, result_type(node)))
    if op := {1: ops.ReduceSum, 2: ops.ReduceL2, inf: ops.ReduceMax, -inf: ops.ReduceMin}.get(ord):
        return reduced(op, ops.Abs(x), dim, keepdim)
    if ord == 0:
        return reduced(ops.ReduceSum, cast(~ops.Equal(x, 0), x.type), dim, keepdim)
    return reduced(ops.ReduceSum, ops.Abs(x) ** ord, dim, keepdim) ** (1 / ord)


@extractor("aten.norm")
def norm(x: Value, node: SourceNode, p: float = 2, dim: Axes = (), keepdim: bool = False) -> Value:
    return vector_norm(x, node, p, dim, keepdim)


@extractor("aten.linalg_matrix_norm")
def matrix_norm(
    x: Value,
    node: SourceNode,
    ord: float | str = "fro",
    dim: Ints = (-2, -1),
    keepdim: bool = False,
) -> Value:
    if ord == "fro":
        return vector_norm(x, node, 2, dim, keepdim)
    if isinstance(ord, str) or abs(ord) not in (1, inf):
        raise ConversionError(f"the norm {ord!r} needs singular values, which are not supported")
    summed, compared = dim if abs(ord) == 1 else dim[::-1]
    y = vector_norm(vector_norm(x, node, 1, summed, True), node, ord * inf, compared, True)
    return y if keepdim else ops.Squeeze(y, dim)


@extractor("aten.linalg_norm")
def linalg_norm(
    x: Value,
    node: SourceNode,
    ord: float | str | None = None,
    dim: Ints = (),
    keepdim: bool = False,
) -> Value:
    if ord is None:
        return vector_norm(x, node, 2, dim, keepdim)
    if isinstance(ord, str) or len(axes_of(x, dim)) == 2:
        return matrix_norm(x, node, ord, dim or (0, 1), keepdim)
    return vector_norm(x, node, ord, dim, keepdim)


@extractor("aten.renorm")
def renorm(x: Value, p: float, dim: int, maxnorm: float, node: SourceNode) -> Value:
    others = tuple(axis for axis in range(x.rank) if axis != normal_axis(dim, x.rank))
    norms = vector_norm(x, node, p, others, True)
    return at_least_f32(x) * ops.Select(norms > maxnorm, maxnorm / (norms + 1e-7), 1)


@extractor("aten.dist")
def dist(x: Value, other: Value, node: SourceNode, p: float = 2) -> Value:
    return vector_norm(ops.Subtract(*promoted(x, other)), node, p)


@extractor("aten.pairwise_distance")
def pairwise_distance(
    x1: Value, x2: Value, node: SourceNode, p: float = 2, eps: float = 1e-6, keepdim: bool = False
) -> Value:
    difference = cast(ops.Subtract(*promoted(x1, x2)), result_type(node))
    return vector_norm(difference + eps, node, p, -1, keepdim)


@extractor("aten.cdist", "aten._cdist_forward", "aten._euclidean_dist")
def cdist(x1: Value, x2: Value, node: SourceNode, p: float = 2, compute_mode: int = 0) -> Value:
    """PyTorch's product of matrices is only a shortcut, whose terms cancel in bfloat16."""
    return vector_norm(ops.Unsqueeze(x1, [-2]) - ops.Unsqueeze(x2, [-3]), node, p, -1)


@extractor("aten.pdist", "aten._pdist_forward")
def pdist(x: Value, node: SourceNode, p: float = 2) -> Value:
    rows = arange(size(x, 0))
    pairs = ops.NonZero(ops.Unsqueeze(rows, [1]) < rows)
    first, second = (ops.Gather(x, ops.Gather(pairs, at, 0), 0) for at in (0, 1))
    return vector_norm(first - second, node, p, -1)


@extractor("aten.cosine_similarity")
def cosine_similarity(
    x1: Value, x2: Value, node: SourceNode, dim: int = 1, eps: float = 1e-8
) -> Value:
    both = (at_least_f32(cast(x, result_type(node))) for x in broadcast_tensors((x1, x2)))
    a, b = (x / ops.Maximum(vector_norm(x, node, 2, dim, True), eps) for x in both)
    return reduced(ops.ReduceSum, a * b, dim)
