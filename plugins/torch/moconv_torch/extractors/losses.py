"""Losses. `reduction` is 0 for none, 1 for the mean and 2 for the sum."""

from functools import partial
from math import pi
from typing import Literal, TypeAlias

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.accurate import at_least_f32, softplus
from moconv.lowerings.arithmetic import log1p
from moconv.lowerings.basics import (
    along,
    arange,
    cast,
    full,
    require,
    scalar,
    shape_of,
    size,
    sizes,
    unsqueeze,
)
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.arithmetic import times_log
from moconv_torch.extractors.conventions import Size, promoted, reduced, result_type
from moconv_torch.extractors.norms import pairwise_distance

extractor = Extractors(by_name=True)

Reduction: TypeAlias = Literal[0, 1, 2]


def _loss(x: Value, reduction: Reduction, weight: Value | None = None) -> Value:
    x = x if weight is None else x * cast(weight, x.type)
    return reduced(ops.ReduceMean if reduction == 1 else ops.ReduceSum, x) if reduction else x


def _gap(x: Value, target: Value) -> Value:
    return ops.Abs(ops.Subtract(*promoted(x, target)))


@extractor("aten.l1_loss")
def l1_loss(x: Value, target: Value, reduction: Reduction = 1) -> Value:
    return _loss(_gap(x, target), reduction)


@extractor("aten.mse_loss")
def mse_loss(x: Value, target: Value, reduction: Reduction = 1) -> Value:
    return _loss(_gap(x, target) ** 2, reduction)


@extractor("aten.smooth_l1_loss")
def smooth_l1_loss(x: Value, target: Value, reduction: Reduction = 1, beta: float = 1) -> Value:
    gap = _gap(x, target)
    return _loss(
        ops.Select(gap < beta, gap * gap / (2 * beta), gap - beta / 2) if beta else gap, reduction
    )


@extractor("aten.huber_loss")
def huber_loss(x: Value, target: Value, reduction: Reduction = 1, delta: float = 1) -> Value:
    return smooth_l1_loss(x, target, reduction, delta) * delta


@extractor("aten.binary_cross_entropy")
def binary_cross_entropy(
    x: Value, target: Value, weight: Value | None = None, reduction: Reduction = 1
) -> Value:
    yes, no = (ops.Maximum(y, -100) for y in (ops.Log(x), log1p(-x)))
    return _loss((target - 1) * no - target * yes, reduction, weight)


@extractor("aten.binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    x: Value,
    target: Value,
    weight: Value | None = None,
    pos_weight: Value | None = None,
    reduction: Reduction = 1,
) -> Value:
    x, target = promoted(x, target)
    yes = target if pos_weight is None else target * pos_weight
    return _loss((1 - target) * softplus(x) + yes * softplus(-x), reduction, weight)


@extractor("aten.kl_div")
def kl_div(x: Value, target: Value, reduction: Reduction = 1, log_target: bool = False) -> Value:
    x, target = promoted(x, target)
    if log_target:
        return _loss(ops.Exp(target) * (target - x), reduction)
    return _loss(times_log(target, ops.Log(target), target) - target * x, reduction)


@extractor("aten.poisson_nll_loss")
def poisson_nll_loss(
    x: Value,
    target: Value,
    log_input: bool,
    full: bool,
    eps: float,
    reduction: Reduction,
    node: SourceNode,
) -> Value:
    x, target = (cast(y, result_type(node)) for y in (x, target))
    y = ops.Exp(x) - target * x if log_input else x - target * ops.Log(x + eps)
    stirling = target * ops.Log(target) - target + ops.Log(target * (2 * pi)) / 2
    return _loss(y + ops.Select(target <= 1, 0, stirling) if full else y, reduction)


@extractor("aten.soft_margin_loss")
def soft_margin_loss(x: Value, target: Value, reduction: Reduction = 1) -> Value:
    return _loss(softplus(-x * cast(target, x.type)), reduction)


@extractor("aten.margin_ranking_loss")
def margin_ranking_loss(
    input1: Value,
    input2: Value,
    target: Value,
    node: SourceNode,
    margin: float = 0,
    reduction: Reduction = 1,
) -> Value:
    a, b, sign = (cast(x, result_type(node)) for x in (input1, input2, target))
    return _loss(ops.ReLU(margin - sign * (a - b)), reduction)


@extractor("aten.hinge_embedding_loss")
def hinge_embedding_loss(
    x: Value, target: Value, margin: float = 1, reduction: Reduction = 1
) -> Value:
    apart = ops.Select(ops.Equal(target, 1), 0, ops.ReLU(margin - x))
    return _loss(apart + ops.Select(ops.Equal(target, -1), 0, x), reduction)


@extractor("aten.cosine_embedding_loss")
def cosine_embedding_loss(
    input1: Value,
    input2: Value,
    target: Value,
    node: SourceNode,
    margin: float = 0,
    reduction: Reduction = 1,
) -> Value:
    a, b = (at_least_f32(cast(x, result_type(node))) for x in (input1, input2))
    ab, aa, bb = (ops.ReduceSum(x, [-1]) for x in (a * b, a * a, b * b))
    cosine = ab / ops.Sqrt((aa + 1e-12) * (bb + 1e-12))
    apart = ops.Select(ops.Equal(target, -1), ops.ReLU(cosine - margin), 0)
    return _loss(ops.Select(ops.Equal(target, 1), 1 - cosine, apart), reduction)


@extractor("aten.triplet_margin_loss")
def triplet_margin_loss(
    anchor: Value,
    positive: Value,
    negative: Value,
    node: SourceNode,
    margin: float = 1,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: Reduction = 1,
) -> Value:
    distance = partial(pairwise_distance, node=node, p=p, eps=eps)
    far = distance(anchor, negative)
    far = ops.Minimum(far, distance(positive, negative)) if swap else far
    return _loss(ops.ReLU(margin + distance(anchor, positive) - far), reduction)


@extractor("aten.multi_margin_loss")
def multi_margin_loss(
    x: Value,
    target: Value,
    p: Literal[1, 2] = 1,
    margin: float = 1,
    weight: Value | None = None,
    reduction: Reduction = 1,
) -> Value:
    rows = unsqueeze(x, range(2 - x.rank))
    classes = ops.Reshape(target, [-1, 1])
    gaps = ops.ReLU(margin - ops.GatherElements(rows, classes, axis=1) + rows) ** p
    y = ops.ReduceMean(ops.Select(ops.Equal(arange(size(rows, 1)), classes), 0, gaps), [1])
    weight = None if weight is None else ops.Gather(weight, target, 0)
    return _loss(ops.Reshape(y, shape_of(target)), reduction, weight)


@extractor("aten.nll_loss", "aten.nll_loss2d", "aten.nll_loss_nd")
def nll_loss(
    x: Value,
    target: Value,
    weight: Value | None = None,
    reduction: Reduction = 1,
    ignore_index: Size = -100,
) -> Value:
    return _of_classes(x, target, weight, reduction, ignore_index, 0)


@extractor("aten.cross_entropy_loss")
def cross_entropy(
    x: Value,
    target: Value,
    weight: Value | None = None,
    reduction: Reduction = 1,
    ignore_index: Size = -100,
    label_smoothing: float = 0,
) -> Value:
    """The target holds classes, or a probability for each."""
    logs = ops.LogSoftmax(x, axis=(axis := min(x.rank - 1, 1)))
    if not target.type.is_float:
        return _of_classes(logs, target, weight, reduction, ignore_index, label_smoothing)
    shares = cast(target, x.type) * (1 - label_smoothing) + label_smoothing / cast(
        size(x, axis), x.type
    )
    logs = logs if weight is None else logs * along(weight, axis, x.rank)
    return _loss(-ops.ReduceSum(logs * shares, [axis]), reduction)


def _of_classes(
    logs: Value,
    target: Value,
    weight: Value | None,
    reduction: Reduction,
    ignored: Size,
    smoothing: float,
) -> Value:
    """The mean divides by the weights of the targets that count."""
    axis, target = (
        min(logs.rank - 1, 1),
        cast(target if logs.rank > 1 else scalar(target), types.i64),
    )
    is_ignored = ops.Equal(target, ignored)
    classes = ops.Select(is_ignored, 0, target)
    classes = require(classes, (classes >= 0) & (classes < size(logs, axis)))
    weight = full(sizes(logs, [axis]), 1, logs.type) if weight is None else weight
    weights = ops.Select(is_ignored, 0, ops.Gather(weight, classes, 0))
    chosen = ops.GatherElements(logs, ops.Unsqueeze(classes, [axis]), axis=axis)
    y = ops.Squeeze(chosen, [axis]) * weights
    if smoothing:
        spread = ops.ReduceMean(logs * along(weight, axis, logs.rank), [axis])
        y = y * (1 - smoothing) + spread * smoothing
    y = ops.Select(is_ignored, 0, -y)
    return _loss(y, 2) / _loss(weights, 2) if reduction == 1 else _loss(y, reduction)
