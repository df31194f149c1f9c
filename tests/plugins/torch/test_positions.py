"""Sizes, indices and coordinates at open sizes far past 256, in float32 and in bfloat16."""

import pytest
import torch
import torch.nn.functional as F

from moconv.testing import read
from tests.support.bfloat16 import check_in_bfloat16
from tests.support.torch_models import check, randn

SMALL, LARGE = randn(1, 2, 6, 37), randn(1, 2, 6, 1003)


def steps(x):
    return torch.arange(x.shape[-1], dtype=torch.float32)


def turned(x):
    across = steps(x) / x.shape[-1] * 2 - 1
    points = torch.stack([across, across * 0, across * 0 + 1], -1)
    grid = points @ torch.tensor([[0.9, 0.1], [0.0, 0.8], [0.05, 0.0]])
    return F.grid_sample(x, grid[None, None], align_corners=False)


def warped(x):
    across = (steps(x) / x.shape[-1] - 0.3 + x[:, 0] / 500).unsqueeze(-1)
    return F.grid_sample(x, torch.cat([across, across * 0], -1), align_corners=True)


CASES = {
    "nearest to a size": lambda x: F.interpolate(x, (7, 777)),
    "nearest to its own size": lambda x: F.interpolate(x[..., ::2], x.shape[2:]),
    "nearest by a factor": lambda x: F.interpolate(x, scale_factor=1.7, mode="nearest-exact"),
    "linear by a factor": lambda x: F.interpolate(x, scale_factor=1.3, mode="bilinear"),
    "linear to a size": lambda x: F.interpolate(x, (5, 1500), mode="bilinear", align_corners=True),
    "cubic": lambda x: F.interpolate(x, scale_factor=2**0.5, mode="bicubic"),
    "antialiased": lambda x: F.interpolate(x, (4, 224), mode="bilinear", antialias=True),
    "adaptive average": lambda x: F.adaptive_avg_pool2d(x, (2, 300)),
    "adaptive maximum": lambda x: F.adaptive_max_pool2d(x, (2, 300)),
    "affine map": turned,
    "warp": warped,
    "linspace as indices": lambda x: x[..., torch.linspace(0, x.shape[-1] - 1, 30).long()],
    "sinusoids": lambda x: x + torch.sin(steps(x) * 0.37),
    "outer product": lambda x: x * torch.cos(torch.tensor([[0.3]]) @ steps(x)[None]),
    "einsum": lambda x: x * torch.einsum("i,j->ij", torch.arange(6) / 7, steps(x)).sin(),
    "running count": lambda x: x + (x > -9).float().cumsum(-1).cos(),
    "float mask": lambda x: x * (steps(x) < x.shape[-1] - 2.0),
    "distances": lambda x: x * torch.exp(-(steps(x) - 777.0).abs()),
}


@pytest.mark.parametrize("name", CASES)
def test_before_a_convolution(name):
    """What follows the last convolution runs in float32 anyway."""

    def function(x):
        return F.conv2d(CASES[name](x), torch.eye(2).reshape(2, 2, 1, 1))

    model = check(function, SMALL, LARGE, tolerance=1e-3)
    check_in_bfloat16(read(model), [LARGE.numpy()], [function(LARGE)])
