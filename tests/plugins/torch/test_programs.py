"""Writes in place, stored tensors, live modules, and files that are refused."""

import subprocess
import sys
import zipfile
from collections import namedtuple

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.utils._pytree import _register_namedtuple, tree_leaves

import moconv
from moconv.testing import check_conversion, normal, run
from tests.support.samples import write_torch
from tests.support.torch_models import Function, check, randn

VIEWS = [
    lambda x: x[1:], lambda x: x[..., ::2], lambda x: x.transpose(0, -1), lambda x: x.reshape(-1),
    lambda x: x.contiguous(), lambda x: x.unsqueeze(0)[0], lambda x: x.chunk(2, -1)[0], lambda x: x.float(),
    lambda x: x.clone(), lambda x: x.flatten(), lambda x: x.detach(), lambda x: x.double(), lambda x: x + 1,
]  # fmt: skip
WRITES = [
    lambda x: x.mul_(2), lambda x: x.relu_(), lambda x: x.zero_(), lambda x: x.copy_(-x.flip(0)),
    lambda x: x.masked_fill_(x > 0.5, 3), lambda x: x.__setitem__(x < 0, 7), lambda x: x.unsqueeze_(0),
    lambda x: x.add_(x.sum()), lambda x: x.__setitem__(torch.arange(x.shape[0]) // 2 * 2, 5),
]  # fmt: skip


@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.sampled_from(VIEWS * 2 + WRITES * 2)),
        min_size=3,
        max_size=8,
    )
)
@settings(max_examples=settings().max_examples // 3)
def test_any_views_and_writes(steps):
    def function(x):
        tensors = [x * 1]
        for at, step in steps:
            if (result := step(tensors[-1 - at % len(tensors)])) is not None:
                tensors.append(result)
        return tensors

    check(function, randn(9, 8), randn(12, 8))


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
    ],
)
def test_the_side_of_an_if_on_sizes_is_checked(condition, same_side, other_side):
    model = check(lambda x: x + 1 if condition(*x.shape) else -x, randn(7, 4), randn(*same_side))
    with pytest.raises(RuntimeError):
        run(model.to_openvino(), [normal(*other_side)])


@pytest.mark.parametrize("core", [False, True])
@pytest.mark.parametrize("axes", [0, (0, 1)])
def test_an_open_size_that_squeeze_has_kept_may_not_become_1(axes, core):
    model = check(lambda x: x.squeeze(axes) + 1, randn(3, 1, 4), randn(2, 1, 4), core=core)
    with pytest.raises(RuntimeError):
        run(model.to_openvino(), [normal(1, 1, 4)])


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


def test_stored_views_of_one_storage():
    base = randn(6, 8)
    layer = nn.Module()
    views = (
        base.T,
        base[2:],
        base[:, 1::3],
        base[:1].expand(3, 8),
        base.view(2, 3, 8).permute(2, 0, 1),
        base[:0],
    )
    for at, view in enumerate(views):
        layer.register_buffer(f"b{at}", view, persistent=at % 2 == 0)
    check(lambda x, layer: [x + y for y in layer.buffers()], randn(1), layers=[layer])


def test_a_live_module_with_open_sizes():
    module = nn.Sequential(nn.Conv2d(3, 2, 3), nn.Upsample(scale_factor=2)).eval()
    model = moconv.convert(module, example_input=randn(2, 3, 5, 5), input="[?,3,?,5]")
    x = randn(1, 3, 9, 5)
    check_conversion(model, [x.numpy()], [module(x).detach().numpy()])
    with pytest.raises(moconv.UsageError, match="example_input"):
        moconv.convert(module)


@pytest.mark.parametrize("layer", [nn.BatchNorm1d(3), nn.Dropout()])
def test_a_module_in_training_is_refused(layer):
    with pytest.raises(moconv.ConversionError, match=r"\.eval\(\)"):
        moconv.convert(layer, example_input=randn(2, 3))


def test_other_sizes_than_the_exported_ones_are_refused(tmp_path):
    with pytest.raises(moconv.UsageError, match="dynamic_shapes"):
        moconv.convert(write_torch(tmp_path).model, batch=4)


@pytest.mark.parametrize("is_zipped", [True, False])
def test_a_pickle_gets_the_line_that_exports_it(is_zipped, tmp_path):
    torch.save(nn.Linear(2, 2), tmp_path / "net.pth", _use_new_zipfile_serialization=is_zipped)
    with pytest.raises(moconv.ConversionError, match=r"torch\.export\.save\(torch\.export\.export"):
        moconv.convert(tmp_path / "net.pth")


def test_neither_torch_nor_a_pickle_is_loaded(tmp_path):
    script = """import sys, moconv
sys.addaudithook(lambda event, _: event.startswith("pickle") and sys.exit("unpickled"))
moconv.convert(sys.argv[1]).save(sys.argv[2])
assert "torch" not in sys.modules"""
    subprocess.run(
        [sys.executable, "-c", script, write_torch(tmp_path).model, tmp_path], check=True
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'"use_pickle": false', b'"use_pickle": true', "pickled"),
        (b'"as_int": 48', b'"as_int": 4800', "outside its storage"),
    ],
)
def test_a_weight_that_cannot_be_trusted(old, new, words, tmp_path):
    with (
        zipfile.ZipFile(write_torch(tmp_path).model) as source,
        zipfile.ZipFile(tmp_path / "b.pt2", "w") as copy,
    ):
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    with pytest.raises(moconv.ConversionError, match=words):
        moconv.convert(tmp_path / "b.pt2")
