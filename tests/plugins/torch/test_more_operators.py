"""Losses, norms, rankings, scatters and matrices against PyTorch, at two sizes."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from moconv.testing import assert_close
from tests.support.onnx_output import in_onnxruntime
from tests.support.torch_models import check, expected, randn


def elementwise(x):
    y, holes = x.flip(0), torch.where(x > 1, torch.nan, x)
    return (
        x.frac(), x.sinc(), x.deg2rad(), x.signbit(), x.copysign(y), x.hypot(y), x.logaddexp(y),
        x.logaddexp2(y), x.relu().xlogy(y.abs()), x.logit(0.1), holes.fmax(y), x.relu().heaviside(y),
        x.isclose(y, 0.5, 0.5), x.addcdiv(x, y.abs() + 1, value=2), x.round(decimals=1), x.divide(2),
        F.softshrink(x), F.hardshrink(x), F.rrelu(x), torch.special.ndtr(x), x.ldexp(y.long()),
        (x * 1e30).hypot(y * 1e30) / 1e30, torch.logspace(0, 1, 5), x.long() ** (y * 2).long(),
    )  # fmt: skip


def joining(x):
    return (
        torch.hstack([x, x]), torch.vstack([x[0], x]), torch.dstack([x, x]), x.tensor_split(4, 1),
        torch.column_stack([x[:, 0], x]), x.hsplit([1, 4, 2]), torch.block_diag(x, x[0]), x.rot90(3),
        torch.cartesian_prod(x[0], x[:, 0]), torch.atleast_3d(x, x[0]), x.fliplr(), x.ravel(),
        x.repeat_interleave(torch.tensor([0, 2, 1, 0, 3, 1]), 1, output_size=7), torch.t_copy(x),
    )  # fmt: skip


def reductions(x):
    holes = torch.where(x > 1, torch.nan, x)
    return (
        x.cumprod(0), x.cummax(0), x.round().cummin(1), holes.cummax(1), x.logcumsumexp(0),
        x.aminmax(dim=0), x.long().count_nonzero(1), holes.nansum(0), holes.nanmean(),
        torch.trapezoid(x, dim=0), torch.cumulative_trapezoid(x, x[0]),
    )  # fmt: skip


def rankings(x):
    holes = torch.where(x > 1, torch.nan, x)
    edges, digits = x.sort(1)[0], (x * 2).long()
    return (
        x.median(), x.median(1), holes.median(0)[0], holes.nanmedian(1)[0], x.kthvalue(2, 0),
        holes.sort(dim=0, stable=True), holes.topk(2)[0], x.quantile(torch.tensor([0.1, 0.7]), 1, True),
        holes.nanquantile(0.4), torch.searchsorted(edges, x, right=True), torch.bucketize(x, edges[0]),
        torch.isin(digits, digits[0]), torch.isin(holes, holes[1]), digits.unique(True, True, True),
    )  # fmt: skip


def scatters(x):
    index, rows = x.argsort(1)[:, :4] // 2, torch.tensor([2, 0, 2])
    kinds = [(how, own) for how in ("sum", "prod", "mean", "amax", "amin") for own in (True, False)]
    bags = torch.tensor([0, 2, 2, 1, 0]), x[:3], torch.tensor([0, 1, 1, 4])
    return (
        [x.scatter_reduce(1, index, x * 2, how, include_self=own) for how, own in kinds],
        (x * 9).long().scatter_reduce(1, index, (x * 7).long(), "mean"), x.index_fill(0, rows, 7),
        x.index_reduce(0, rows, x[:3], "amax"), x.masked_scatter(x[0] > 0, x.flip(0)), x.take(rows),
        x.put(rows, x[0, :3], True), x[:3].take_along_dim(index[:1], 1), torch.where(x > 0),
        [F.embedding_bag(*bags, mode=mode, padding_idx=1) for mode in ("sum", "mean", "max")],
    )  # fmt: skip


def matrices(x):
    square = x.T @ x + torch.eye(6)
    swapped = square.flip(0) * (1 - torch.eye(6))
    return (
        square.inverse(), torch.linalg.inv(torch.stack([swapped, square])), square.det().log(),
        square.matrix_power(-3), square.kron(square[:2, :3]), x.diag_embed(1, 0, 2), x[0].diag(-2), x.trace(),
        torch.linalg.cross(x[:, :3], x[:, 3:]), torch.tensordot(x[None], x, ([1], [0])), x.inner(x),
        F.bilinear(x, x[:, :2], randn(3, 6, 2), randn(3)), square.addr(x[0], x[1], alpha=2),
    )  # fmt: skip


def norms(x):
    y = x.flip(0) + 1
    return (
        [torch.cdist(x, y, p, "donot_use_mm_for_euclid_dist") for p in (0, 1, 2, 3, torch.inf)], F.cosine_similarity(x, y[:1]),
        [torch.linalg.norm(x[0].outer(x[1]), order) for order in (None, "fro", 1, -1, torch.inf)], x.dist(y),
        F.pairwise_distance(x, y), x.renorm(2, 0, 2.0),
    )  # fmt: skip


def losses(x):
    y, classes, weight = x.flip(0) * 2, x.argmax(1), randn(6).abs()
    signs, shares = x[:, 0].sign(), y.softmax(1)
    return [
        (
            F.l1_loss(x, y, reduction=how), F.mse_loss(x, y, reduction=how), F.huber_loss(x, y, how, 2),
            F.smooth_l1_loss(x, y, reduction=how), F.kl_div(x, shares, reduction=how),
            F.binary_cross_entropy(x.sigmoid(), shares, weight, reduction=how),
            F.binary_cross_entropy_with_logits(x * 30, shares, pos_weight=weight, reduction=how),
            F.cross_entropy(y, classes, weight, ignore_index=1, reduction=how, label_smoothing=0.2),
            F.cross_entropy(x, shares, weight, reduction=how), F.nll_loss(y, classes, reduction=how),
            F.cosine_embedding_loss(x, y, signs, reduction=how), F.multi_margin_loss(y, classes, reduction=how),
            F.triplet_margin_loss(x, y, -x, swap=True, reduction=how),
        )
        for how in ("none", "mean", "sum")
    ]  # fmt: skip


def images(x):
    image = x[None, None].expand(2, 2, -1, -1) * randn(2, 2, 1, 1)
    grid = F.affine_grid(randn(2, 3, 4) / 2, [2, 1, 1, 3, 4], align_corners=False)
    return (
        F.fold(F.unfold(image, 2, padding=1), x.shape, 2, padding=1),
        F.max_unpool2d(*F.max_pool2d(image, 2, return_indices=True), 2),
        F.grid_sample(image[:, None], grid, align_corners=False),
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "family",
    [elementwise, joining, reductions, rankings, scatters, matrices, norms, losses, images],
)
def test_a_family(family, tmp_path):
    x = randn(7, 6)
    model = check(family, x, randn(300 if family is not reductions else 30, 6, seed=1))
    for got, wanted in zip(
        in_onnxruntime(model, tmp_path)({"x": x.numpy()}), expected(family, x), strict=True
    ):
        assert_close(got, wanted)


@given(st.lists(st.integers(-5, 5), min_size=2, max_size=40), st.booleans())
@settings(max_examples=settings().max_examples // 5)
def test_a_search_finds_the_ends_of_any_run(numbers, right):
    def function(x):
        return torch.searchsorted(x, torch.arange(-6, 7), right=right)

    check(function, torch.tensor(sorted(numbers)))
