"""Stored tensors, live modules, and files that are refused."""

import subprocess
import sys
import zipfile

import pytest
import torch
from torch import nn

import moconv
from moconv.testing import check_conversion
from tests.support.samples import write_torch
from tests.support.torch_models import check, randn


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
