"""Each family against PyTorch, in both operator sets and at two sizes."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from tests.support.torch_models import check, randn


def unary(x):
    names = "abs atan asinh ceil cos cosh erf erfc exp exp2 expm1 floor neg round sign sin sinh square tanh trunc isinf isnan isfinite logical_not"
    positive = "log log2 log10 log1p sqrt rsqrt reciprocal"
    return [getattr(torch, name)(x) for name in names.split()], [
        getattr(torch, name)(x.abs() + 1) for name in positive.split()
    ]


def binary(x):
    n, y = (x * 9).long(), x.flip(1)
    return (
        x + n, 2 - x, torch.add(x, y, alpha=3), n / 2, n // -3, n % -4, torch.fmod(n, 4), x // 0.3,
        torch.div(n, 3, rounding_mode="trunc"), n**2, 2**x, n * 0.5, n > 0.5, n != 1, x <= y, ~n,
        (x > 0) & (y > 0), (x > 0) + (y > 0), n | 5, (x > 0) * x, torch.atan2(x, y), torch.max(x, y),
        x.clamp(-0.5, 1), n.clamp(min=0.5), x.clamp(max=y), torch.where(x > 0, x, 2), x.lerp(y, 0.3),
        x.masked_fill(y > 0, -torch.inf).nan_to_num(), torch.addcmul(x, y, y, value=2), x.bool(),
        n.to(torch.int32), x.type_as(n), x / x.shape[0], x * x.shape[2] ** -0.5,
    )  # fmt: skip


def activations(x):
    plain = (
        F.relu,
        F.relu6,
        F.selu,
        F.silu,
        F.mish,
        F.gelu,
        F.hardswish,
        F.hardsigmoid,
        F.logsigmoid,
    )
    return (
        [f(x * 3) for f in plain], F.gelu(x, approximate="tanh"), F.elu(x, 0.5), F.celu(x, 2),
        F.softplus(x, 2, 1), F.leaky_relu(x, 0.2), F.hardtanh(x), F.threshold(x, 0.1, 9), F.glu(x, 1),
        F.prelu(x, randn(4)), x.softmax(1), x.log_softmax(-1), F.dropout(x, training=False),
    )  # fmt: skip


def shaping(x):
    return (
        x.view(x.shape[0], -1), x.flatten(1, 2), x.unflatten(1, (2, -1)), x[:, :1].squeeze(1),
        x.permute(3, 0, 2, 1), x.movedim((0, 1), (-1, 0)), x.mT, x[0, 0].T, x[:, :1].expand_as(x),
        x[None, :, :1].expand(2, -1, 3, -1, -1), torch.meshgrid(x[0, 0, 0], x[0, :, 0, 0], indexing="xy"),
        x[:, 1:-1, ::2], x.narrow(2, -3, 2), x.unbind(1), x.split(3, 1), x.chunk(3, 1), x.split([1, 3], 1),
        torch.stack([x, -x], -1), torch.cat([x, x.long()], 2), x.repeat(2, 1, 1, 2, 1), x.tile(2),
        x.repeat_interleave(2, 2), x.roll((1, -2), (1, 2)), x.roll(5), x.tril(1), x.triu(-1),
        x.diagonal(1, 2, 3), x.unfold(2, 3, 2), F.pixel_shuffle(x, 2), F.channel_shuffle(x, 2),
        F.pixel_unshuffle(x[:, :, :4], 2), F.pad(x, (1, -2, 0, 3), value=2),
        [F.pad(x, (1, 2, 3, 0), mode) for mode in ("reflect", "replicate", "circular")],
    )  # fmt: skip


def indexing(x):
    i, j = torch.tensor([[1], [-1]]), torch.tensor([0, -2, 1])
    order = x.argsort(1)
    return (
        x[:, j], x[:, i, j], x[i, :, j], x[i, j, :, 1], x[x > 0], x[:, x[0, :, 0, 0] > 0], (x > 1).nonzero(),
        x.index_select(3, j % 3), x.gather(1, order[:, :2, :3]), x.scatter(1, order[:, :2], x),
        x.scatter(1, order[:, :1], 7), x.scatter_add(1, order % 2, x), F.one_hot(order, 4),
        x.index_put((i, j), torch.tensor(3.0)), x.index_add(1, j % 2, x[:, :3]), x.masked_select(x[0] > 0),
        F.embedding(order, randn(4, 2)), x.select_scatter(x[:, 0] * 2, 1, -1),
        x.slice_scatter(-x[:, 1:3], 1, 1, -1), x.slice_scatter(-x[:, :2], 1, 0, 4, 2),
    )  # fmt: skip


def reductions(x):
    return (
        x.sum(), (x > 0).sum((1, 2)), x.mean(-1, True), x.prod(1), (x > 1).any(2), (x > -2).all(), x.max(),
        x.max(1), x.min(2, True), x.amax((1, 3)), x.argmax(), x.argmin(1, True), x.var(1), x.std((1, 2), correction=0),
        torch.var_mean(x, 2), [x.norm(p, 1) for p in (1, 2, 3, torch.inf)], F.normalize(x), x.logsumexp((1, 2)),
        x.cumsum(2), (x > 0).cumsum(1), x.diff(dim=1), x.topk(2, 1, largest=False), x.sort(2, True),
    )  # fmt: skip


def generators(x):
    n = x.shape[2]
    return (
        torch.arange(n), torch.arange(1, n, 0.5), torch.linspace(-1, 1, 5), torch.eye(n, 3), x.new_ones(n, 2),
        torch.full((n,), 2.5), torch.zeros_like(x, dtype=torch.bool), torch.full_like(x, 3), torch.tensor([1, 2]) * n,
    )  # fmt: skip


def products(x):
    keys, seen = x.flip(2), torch.ones(x.shape[2], x.shape[2]).tril().bool()
    attend = F.scaled_dot_product_attention
    return (
        x @ x.mT, x @ randn(6), F.linear(x, randn(3, 6), randn(3)), torch.einsum("abcd,abed->ace", x, x),
        torch.baddbmm(randn(1), x[0], x[1].mT, beta=2, alpha=0.5), torch.outer(randn(2), x[0, 0, 0]),
        attend(x, keys, keys), attend(x, keys, keys, is_causal=True, scale=0.3), attend(x, keys, keys, seen),
        attend(x, keys[:, :2], keys[:, :2], enable_gqa=True), attend(x[0], keys[0], keys[1]),
        attend(x[None], keys[None], keys[None], seen),
    )  # fmt: skip


def windows(x):
    return (
        F.conv2d(x, randn(6, 2, 2, 3), randn(6), (2, 1), (1, 2), (1, 2), 2), F.conv1d(x[0, 0, :4], randn(2, 4, 3)),
        F.conv2d(x, randn(2, 4, 2, 4), padding="same"), F.conv3d(x[:, None], randn(2, 1, 2, 2, 2)),
        F.conv_transpose2d(x, randn(4, 3, 3, 2), None, 2, 1, 1, 2), F.max_pool1d(x[0], 2),
        F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True), F.avg_pool2d(x, 3, 2, 1, True),
        F.avg_pool3d(x, 2, 1, 1, count_include_pad=False), F.adaptive_avg_pool2d(x, (3, 4)),
        F.adaptive_max_pool2d(x, (2, 4)), F.unfold(x, (2, 3), 1, 1, 2),
        F.grid_sample(x, x[..., :2], "bicubic", "border", align_corners=False),
    )  # fmt: skip


def normalization(x):
    gain, shift = randn(4), randn(4, seed=1)
    return (
        F.batch_norm(x, shift, gain.abs(), gain, shift), F.batch_norm(x, None, None, training=True),
        F.instance_norm(x, weight=gain), F.layer_norm(x, [6], randn(6)), F.group_norm(x, 2, gain, shift),
        F.rms_norm(x, [6], randn(6)), F.local_response_norm(x, 3), torch._weight_norm(x, x[:, :1, :1, :1]),
    )  # fmt: skip


def control(x):
    with torch.no_grad():
        y = x * 2
    return torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.cos() + 1, (y,))


FAMILIES = (
    unary,
    binary,
    activations,
    shaping,
    indexing,
    reductions,
    generators,
    products,
    windows,
    normalization,
    control,
)


@pytest.mark.parametrize("core", [False, True], ids=["default", "core"])
@pytest.mark.parametrize("family", FAMILIES)
def test_family(family, core):
    check(family, randn(2, 4, 5, 6), randn(3, 4, 8, 6), core=core)


@pytest.mark.parametrize("core", [False, True], ids=["default", "core"])
def test_recurrent_layers(core):
    torch.manual_seed(0)
    layers = (
        nn.LSTM(3, 4, 2, bidirectional=True), nn.GRU(3, 4, 2, bias=False, batch_first=True),
        nn.RNN(3, 4, nonlinearity="relu"), nn.LSTMCell(3, 4), nn.GRUCell(3, 4),
    )  # fmt: skip
    check(
        lambda x, *layers: [f(x if hasattr(f, "mode") else x[0]) for f in layers],
        randn(3, 2, 3),
        layers=layers,
        core=core,
    )


MODES = [("nearest", 1), ("nearest", 2), ("nearest", 3), ("nearest-exact", 1), ("nearest-exact", 2), ("nearest-exact", 3),
         ("area", 1), ("area", 2), ("area", 3), ("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)]  # fmt: skip


@settings(max_examples=max(settings().max_examples // 15, 4))
@given(st.data())
@pytest.mark.parametrize(("mode", "rank"), MODES)
def test_interpolation(mode, rank, data):
    def each(strategy):
        return data.draw(st.lists(strategy, min_size=rank, max_size=rank))

    is_smooth, options = "linear" in mode or "cubic" in mode, {"mode": mode}
    if data.draw(st.booleans()):
        options["size"] = each(st.integers(1, 14))
    else:  # for nearest, PyTorch is not consistent where such a factor keeps or doubles a size
        factors = [0.3, 0.5, 0.7, 1.4, 2.0, 3.0, 120 / 88, 2.6] + [1.05, 1.0, 2.01] * is_smooth
        options["scale_factor"] = each(st.sampled_from(factors))
    if is_smooth:
        options["align_corners"] = data.draw(st.booleans())
        options["antialias"] = rank == 2 and data.draw(st.booleans())
    count = 1 if mode == "area" else data.draw(st.integers(1, 2))  # its export fixes the sizes
    shapes = [each(st.integers(7, 12)) for _ in range(count)]
    check(lambda x: F.interpolate(x, **options), *(randn(2, 2, *shape) for shape in shapes))


def test_a_size_from_a_factor_is_rounded_as_in_float64():
    check(
        lambda x: F.interpolate(x, scale_factor=0.7), *(randn(1, 1, n) for n in (10, 90, 170, 180))
    )
