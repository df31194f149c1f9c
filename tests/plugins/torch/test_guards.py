"""What an export has assumed of open sizes is checked, in the IR and in ONNX."""

from collections import namedtuple

import pytest
import torch
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument
from torch import nn
from torch.export import Dim
from torch.nn import functional as F
from torch.utils._pytree import _register_namedtuple, tree_leaves

import moconv
from moconv.testing import assert_close, check_conversion, normal, op_counts, run
from tests.support.onnx_output import in_onnxruntime
from tests.support.torch_models import Function, check, converted, expected, randn


def check_sides(model, function, same_side, other_side, folder):
    onnx, x = in_onnxruntime(model, folder), randn(*same_side)
    check_conversion(model, [x.numpy()], wanted := expected(function, x))
    assert_close(onnx({"x": x.numpy()})[0], wanted[0])
    with pytest.raises(RuntimeError):
        run(model.to_openvino(), [normal(*other_side)])
    with pytest.raises((Fail, InvalidArgument)):
        onnx({"x": normal(*other_side)})


def test_a_size_that_the_export_has_assumed_is_checked():
    module = Function(lambda x: nn.functional.interpolate(x, scale_factor=0.5, mode="area"))
    options = {"example_input": randn(2, 2, 7), "dynamic_shapes": ({2: torch.export.Dim.AUTO},)}
    ir = moconv.convert(module, **options).to_openvino()
    assert run(ir, [normal(2, 2, 6)])[0].shape == (2, 2, 3)
    with pytest.raises(RuntimeError):
        run(ir, [normal(2, 2, 8)])
    with pytest.raises(moconv.ConversionError, match="assumed other sizes"):
        moconv.convert(module, input="[2,2,8]", **options)


@pytest.mark.parametrize(
    ("condition", "same_side", "other_side"),
    [
        (lambda h, w: h > w, (9, 2), (4, 4)),
        (lambda h, w: h != w, (2, 9), (4, 4)),
        (lambda h, w: h % 2 == 0, (3, 5), (4, 4)),
        (lambda h, w: h * w <= 20, (9, 3), (5, 4)),
        (lambda h, w: h == 9, (10, 5), (9, 4)),
        (lambda h, w: h // 2 >= w // 3, (4, 8), (2, 9)),
        (lambda h, w: abs(h - w) < 5, (2, 6), (2, 7)),
        (lambda h, w: round(h / 2) > w - 1, (11, 6), (9, 5)),
        (lambda h, w: h / w < 1.5, (9, 5), (5, 4)),
        (lambda h, w: w % 2 == 1, (3, 6), (3, 5)),
        (lambda h, w: h % 4 > 1, (6, 1), (5, 4)),
        (lambda h, w: h % w == 0, (9, 2), (8, 4)),
        (lambda h, w: h - w == 1, (4, 4), (5, 4)),
        (lambda h, w: (h + 3) // 4 == 1, (5, 4), (4, 4)),
        (lambda h, w: h // 2 >= 2, (4, 4), (3, 4)),
        (lambda h, w: h // 4 == 0, (4, 4), (3, 4)),
        (lambda h, w: 2 * h > w, (3, 5), (3, 6)),
        (lambda h, w: (h > 5) & (w < 6), (6, 5), (6, 6)),
        (lambda h, w: (h > 5) | (w > 6), (2, 7), (2, 6)),
        (lambda h, w: torch.sym_max(torch.sym_max(h, w), 2 * w - 3) % 2 == 1, (2, 6), (6, 4)),
    ],
)
def test_the_side_of_an_if_on_sizes_is_checked(condition, same_side, other_side, tmp_path):
    def function(x):
        return x + 1 if condition(*x.shape) else -x

    check_sides(converted(function, randn(7, 4), [0, 1]), function, same_side, other_side, tmp_path)


@pytest.mark.parametrize(
    ("axes", "condition", "same_side", "other_side"),
    [
        ({0: Dim("n", min=5)}, lambda h, w: h > 4, (5, 4), (4, 4)),
        ({0: Dim("n", max=9)}, lambda h, w: h < 10, (1, 4), (10, 4)),
        ({0: 2 * Dim("n")}, lambda h, w: h % 2 == 0, (6, 4), (7, 4)),
        ({0: 2 * (n := Dim("n")), 1: n}, lambda h, w: h == 2 * w, (6, 3), (6, 4)),
    ],
)
def test_what_a_dim_declares_is_checked(axes, condition, same_side, other_side, tmp_path):
    """It decides an `if` without a guard. The result is a constant, which keeps its check too."""

    def function(x):
        return torch.ones(2) if condition(*x.shape) else torch.zeros(2)

    check_sides(converted(function, randn(8, 4), axes), function, same_side, other_side, tmp_path)


def test_a_remainder_is_checked_although_it_is_a_size(tmp_path):
    def function(x):
        rest = x.new_ones(x.shape[0] % 4)
        return rest.cumsum(0) if rest.shape[0] > 1 else -rest

    check_sides(converted(function, randn(7), [0]), function, (10,), (9,), tmp_path)


def test_a_guard_that_is_deferred_to_run_time_is_checked(tmp_path):
    def function(x):
        return x.flatten()[1:] if x.shape[0] % 3 == 1 else -x

    options = {"prefer_deferred_runtime_asserts_over_guards": True}
    model = converted(function, randn(7, 4), {0: Dim("n")}, **options)
    check_sides(model, function, (4, 4), (5, 4), tmp_path)


def test_what_is_assumed_of_a_size_from_the_data_is_checked(tmp_path):
    def function(x):
        torch._check((positive := x[x > 0]).shape[0] > 5)
        return positive if positive.shape[0] > 3 else -positive

    check_sides(converted(function, randn(40), [0]), function, (30,), (3,), tmp_path)


def test_a_product_of_sizes_past_32_bits_fails():
    model = check(lambda x: x.sum() / x.shape[0] ** 4, randn(5), randn(200))
    with pytest.raises(RuntimeError):
        run(model.to_openvino(), [normal(300)])


def test_a_model_that_assumes_only_strides_gets_no_check():
    def function(x):
        y = F.conv2d(x, randn(4, 3, 3, 3), stride=2, padding=1)
        rows = y.flatten(2).transpose(1, 2).softmax(-1) / (y.shape[2] * y.shape[3])
        return rows, F.conv2d(x, randn(1, 3, 3, 3), stride=2, padding=1).cumsum(2).flip(1).mean(
            (2, 3)
        )

    model = check(function, randn(2, 3, 8, 10), randn(1, 3, 2, 1))
    assert not op_counts(model.graph)["Require"]


@pytest.mark.parametrize("core", [False, True])
@pytest.mark.parametrize("axes", [0, (0, 1)])
def test_an_open_size_that_squeeze_has_kept_may_not_become_1(axes, core):
    model = check(lambda x: x.squeeze(axes) + 1, randn(3, 1, 4), randn(2, 1, 4), core=core)
    with pytest.raises(RuntimeError):
        run(model.to_openvino(), [normal(1, 1, 4)])


@pytest.mark.parametrize("core", [False, True])
def test_one_row_of_an_open_axis_is_squeezed(core):
    def function(x):
        return x[:, 1:2].squeeze(1).T, x[:, -1:].squeeze(), x[None, :, :1].squeeze((0, 1, 2))

    check(function, randn(2, 5, 3), randn(3, 4, 3), core=core)


class Longer(nn.Module):
    def forward(self, *arguments):
        a, b = (x for x in tree_leaves(arguments) if isinstance(x, torch.Tensor))
        return a.relu().tanh() if a.shape[0] > b.shape[0] else -b


def exported_longer(arrange=lambda a, b: (a, b), strict=False):
    a, b, shapes = randn(5), randn(3), torch.export.ShapesCollection()
    shapes[a] = shapes[b] = {0: torch.export.Dim.AUTO}
    return torch.export.export(Longer().eval(), arrange(a, b), dynamic_shapes=shapes, strict=strict)


Pair = namedtuple("Pair", "a b")
_register_namedtuple(Pair, serialized_type_name="Pair")


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "arrange",
    [
        lambda a, b: (3, None, a, [[b]]),
        lambda a, b: ({"A.x": a, "b y": b},),
        lambda *x: (Pair(*x),),
    ],
    ids=["lists", "dict", "fields"],
)
def test_a_guard_finds_inputs_in_any_container(arrange, strict):
    model = moconv.convert(exported_longer(arrange, strict))
    check_conversion(model, [normal(4), normal(2)], [randn(4).relu().tanh().numpy()])
    with pytest.raises(RuntimeError):
        run(model.to_openvino(), [normal(4), normal(4)])


def test_an_inner_output_has_the_checks_on_the_inputs_that_it_needs():
    module = Function(lambda x: (x.relu() if x.shape[0] % 2 else x.abs()).tanh())
    model = moconv.convert(module, example_input=randn(5), input="[?]", output="relu")
    check_conversion(model, [normal(3)], [randn(3).relu().numpy()])
    with pytest.raises(RuntimeError):
        run(model.to_openvino(), [normal(4)])
    assert len(moconv.convert(exported_longer(), output="relu").inputs) == 1


def test_guards_do_not_keep_the_inputs_of_a_cut():
    model = moconv.convert(exported_longer(), input="relu[2]")
    assert [port.name for port in model.inputs] == ["relu"]
    check_conversion(model, [normal(2)], [randn(2).tanh().numpy()])


@pytest.mark.parametrize("core", [False, True])
def test_open_sizes_and_those_that_follow_from_them_may_be_1(core):
    def function(x, convolution):
        y = convolution(x).flatten(2).transpose(1, 2)
        return (y @ y.transpose(1, 2)).softmax(-1) @ y

    layers = [nn.Conv2d(3, 4, 3, 2, 1)]
    check(function, randn(2, 3, 8, 10), randn(1, 3, 2, 1), layers=layers, core=core)
