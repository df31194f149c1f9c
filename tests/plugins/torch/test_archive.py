"""A .pt2 whose weights are damaged, or that would expand beyond reason."""

import struct
import tracemalloc
import zipfile

import pytest
import torch
from torch import nn

import moconv
from moconv import ConversionError
from tests.support.samples import write_torch
from tests.support.torch_models import Function, check, randn


def holding(*views):
    layer = nn.Module()
    for at, view in enumerate(views):
        layer.register_buffer(f"b{at}", view)
    return layer


def added(x, layer):
    return [x + y for y in layer.buffers()]


def saved(path, *views):
    module = Function(added, [holding(*views)])
    torch.export.save(torch.export.export(module, (randn(1),)), path)
    return path


@pytest.mark.parametrize(
    "view",
    [
        lambda base: base.view(-1),
        lambda base: base.T,
        lambda base: base[:2],
        lambda base: base[1:, ::2],
    ],
    ids=["whole", "transposed", "a part", "strided"],
)
def test_a_flipped_bit_in_a_weight(view, tmp_path):
    base = randn(500, 300)
    path = saved(tmp_path / "model.pt2", base, view(base))
    moconv.convert(path, output="output_1").save(tmp_path / "sound")
    data = bytearray(path.read_bytes())
    data[data.index(base[1].numpy().tobytes())] ^= 1
    path.write_bytes(data)
    with pytest.raises(ConversionError, match=r"model.pt2' is damaged: .*weight_0.* checksum"):
        moconv.convert(path, output="output_1").save(tmp_path / "damaged")
    assert not (tmp_path / "damaged").exists()


def test_strided_views_of_several_pieces():
    base = randn(500, 300)
    check(added, randn(1), layers=[holding(base, base[1:, ::2], base[0].expand(400, 300))])


@pytest.mark.filterwarnings("ignore:No complete tensor")
def test_views_that_expand_too_far_together(tmp_path):
    views = [randn(4, seed=seed).expand(2**23, 4) for seed in range(3)]
    with pytest.raises(ConversionError, match="stored views grow by over 256 MB"):
        moconv.convert(saved(tmp_path / "model.pt2", *views))


@pytest.mark.parametrize(("is_honest", "words"), [(True, "bytes unpack to"), (False, "damaged")])
def test_an_entry_that_unpacks_too_far_is_not_read(is_honest, words, tmp_path):
    path, padding = tmp_path / "packed.pt2", b" " * 30_000_000
    with zipfile.ZipFile(write_torch(tmp_path).model) as source, zipfile.ZipFile(path, "w") as copy:
        for name in source.namelist():
            if "/models/" in name:
                size = len(graph := source.read(name) + padding)
                copy.writestr(name, graph, zipfile.ZIP_DEFLATED)
            else:
                copy.writestr(name, source.read(name))
    if not is_honest:
        path.write_bytes(path.read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 99)))
    tracemalloc.start()
    try:
        with pytest.raises(ConversionError, match=words):
            moconv.convert(path)
        assert tracemalloc.get_traced_memory()[1] < len(padding) / 2
    finally:
        tracemalloc.stop()
