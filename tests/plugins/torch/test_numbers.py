"""Where each element counts, however small: tails, whole numbers, and the types that ops compute in."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import moconv
from moconv.testing import read, run
from tests.support.onnx_output import in_onnxruntime
from tests.support.torch_models import check, converted, expected, randn

SPECIAL = torch.tensor([0, -1, torch.inf, -torch.inf, torch.nan])


@pytest.fixture
def check_each(tmp_path):
    """In the IR and in ONNX, with a tolerance that is relative to each element."""

    def compare(function, x, tolerance=0):
        model = converted(function, x)
        for results in (
            run(read(model), [x.numpy()]),
            in_onnxruntime(model, tmp_path)({"x": x.numpy()}),
        ):
            for at, (got, want) in enumerate(zip(results, expected(function, x), strict=True)):
                np.testing.assert_allclose(
                    got, want, tolerance, err_msg=f"output {at}", strict=True
                )

    return compare


@pytest.mark.parametrize(("log", "base", "most"), [(torch.log2, 2, 100), (torch.log10, 10, 30)])
def test_logarithms_are_whole_at_powers(log, base, most, check_each):
    powers = torch.tensor([float(base) ** n for n in range(-most, most)])
    x = torch.cat([powers, powers * 1.0001, powers * 0.9999, torch.arange(1, 5000), SPECIAL])
    check_each(lambda x: (log(x).floor(), log(x).ceil()), x)
    check_each(log, torch.cat([randn(500).exp() + 1.1, torch.tensor([3e38, 2e-38])]), 1e-6)


def test_exp2_of_whole_numbers_is_exact(check_each):
    check_each(torch.exp2, torch.arange(-120.0, 120))


def test_tails(check_each):
    x = torch.cat([torch.linspace(-80, 80, 2000), SPECIAL])
    check_each(
        lambda x: (F.softplus(x), F.softplus(x, 0.5, 5), F.logsigmoid(x), (x / 9).erfc()), x, 5e-5
    )


def test_floor_division_and_remainders_of_floats_are_exact(check_each):
    def function(x):
        divisors = (0.1, -3, 41, x.flip(0).abs() + 0.3, torch.inf, 0)
        return [(x // y, x % y, x.fmod(y), x.div(y, rounding_mode="floor")) for y in divisors]

    steps = torch.arange(-100, 100)
    check_each(function, torch.cat([steps * 0.1, steps * 41.0, randn(999), randn(999) * 1e4]))
    check_each(lambda x: (x % 0.7, x % 2, x // 2), randn(999) * 1e10)


def test_float16_computes_with_scalars_and_sums_in_float32(check_each):
    def function(x):
        return (
            x / 1e5, x * 1e-9, x * torch.tensor(1e5), x[1:] // 0.1, x % 0.1, x == 0.1, x[1:].repeat(20000).var(),
            x.norm(dtype=torch.float32), torch.addcmul(x, x, x, value=1e-9), (x / 0).nan_to_num(),
        )  # fmt: skip

    check_each(function, torch.tensor([-60000, 1e-3, 1, 3, 0.1]).half(), 2**-10)


def test_a_scalar_wraps_to_the_type_of_the_tensor(check_each):
    def function(x):
        return x > -1, x == -1, x > 300, x == torch.tensor(-1), x < x.char(), x > 0.5, x.bool() < 2

    check_each(function, torch.tensor([0, 1, 100, 200, 255]).byte())


def test_dtype_decides_how_it_computes(check_each):
    def function(x):
        made = (
            torch.arange(0.5, 5, 1.5, dtype=torch.int64), torch.arange(-2.5, 7.7, 2.5, dtype=torch.int32),
            torch.linspace(0.9, 9.9, 5, dtype=torch.int64), torch.linspace(0, 299, 2000, dtype=torch.int32),
            torch.linspace(0, 299, 200).long(), torch.linspace(3, 4, 1),
        )  # fmt: skip
        return made, x.sum(dtype=torch.int64), x.sum(dtype=torch.bool), x.prod(dtype=torch.bool)

    check_each(function, torch.tensor([0.5, 1.7, -2.5, 0, 3.9]))


def test_reductions_of_other_types_and_over_no_axes():
    def function(x):
        tiny = x.double() * 1e-5
        return (x * 9).long().logsumexp(0), (x > 0).any(()), (x > 0).all(()), F.rms_norm(tiny, [3])

    check(function, randn(2, 3).double())


def test_an_average_of_integers_is_refused():
    with pytest.raises(moconv.ConversionError, match="average of integers"):
        converted(lambda x: F.avg_pool2d(x, 3), torch.ones(1, 9, 9).long())


def test_an_empty_batch():
    def function(x):
        return (
            F.unfold(x, (2, 3)), F.conv2d(x, randn(2, 4, 3, 3)), F.pixel_shuffle(x[:, None], 2),
            x.diagonal(0, 2, 3), x.flatten(1), F.group_norm(x, 2),
        )  # fmt: skip

    check(function, randn(2, 4, 5, 5), empty := randn(0, 4, 5, 5))
    check(lambda x: (function(x), F.avg_pool2d(x, 2), F.max_pool2d(x, 2)), empty)


def test_scalars_and_booleans_where_the_runtime_wants_more(check_each):
    def function(x):
        y, mask = x[0], x > 0
        return (
            y.expand(()), y.expand_as(y), y.repeat(()), (y * 2).copy_(y), x[:0].mean(),
            mask.sign(), mask.clamp_max(mask.flip(0)), mask.index_add(0, torch.tensor([1, 1, 0, 2]), mask),
        )  # fmt: skip

    check_each(function, torch.tensor([1.0, 2, -3, -4]))
