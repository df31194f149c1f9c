"""Live modules as a new user passes them, the names of outputs, and the lines of advice."""

import re
from collections import namedtuple
from dataclasses import dataclass

import openvino
import pytest
import torch
import transformers
from torch import nn

import moconv
from moconv.testing import assert_close, check_conversion, normal, run
from tests.support.torch_models import randn

pytestmark = pytest.mark.filterwarnings("ignore")
Pair = namedtuple("Pair", "low high")


@dataclass
class Record:
    mean: torch.Tensor
    nothing: None = None


class Net(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def matches(model, module, x):
    check_conversion(model, [x.numpy()], [module(x).detach().numpy()])


def classifier():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2)
    ).eval()


@pytest.mark.parametrize("example", [randn(1, 3, 8, 8), normal(1, 3, 8, 8), None])
def test_any_example_leaves_sizes_open(example):
    module = classifier()
    model = moconv.convert(module, example_input=example, input="[?,3,?,?]")
    for x in (randn(1, 3, 3, 3), randn(5, 3, 300, 7)):
        matches(model, module, x)


@pytest.mark.parametrize("size", [lambda x: x.shape[0], lambda x: x[1:].shape[1]])
def test_a_branch_on_a_size_of_one_is_checked(size):
    module = Net(lambda x: x + 1 if size(x) == 1 else x * 2)
    model = moconv.convert(module, example_input=randn(3, 4), input="[?,?]")
    matches(model, module, randn(5, 2))
    with pytest.raises(RuntimeError):
        run(model.to_openvino(), [normal(1, 1)])
    single = moconv.convert(module, example_input=randn(1, 1), input="[?,?]")
    with pytest.raises(RuntimeError):
        run(single.to_openvino(), [normal(3, 4)])


def test_a_size_that_the_code_fixes():
    with pytest.raises(moconv.UsageError, match="set by its code"):
        moconv.convert(Net(lambda x: x.view(3, 2)), example_input=randn(6), input="[?]")


def test_linspace_over_an_open_size():
    module = Net(lambda x: x + torch.linspace(-1, 1, x.shape[0]))
    matches(moconv.convert(module, example_input=randn(4), input="[?]"), module, randn(700))


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (lambda x: {"add": x - 1, "sub": x + 1, "x": -x}, ["add", "sub", "output_2"]),
        (lambda x: Pair(x - 1, [x, None, x * 2]), ["low", "high.0", "high.2"]),
        (lambda x: (x + 1, Record(x.mean()), 3), ["output_0", "1.mean"]),
        (lambda x: {"output_1": x + 1, "x": -x}, ["output_1", "output_1_"]),
        (lambda x: x.max(0), ["values", "indices"]),
    ],
)
def test_outputs_keep_their_names(function, names):
    model = moconv.convert(Net(function), example_input=randn(3))
    assert [port.name for port in model.outputs] == names


def test_a_file_keeps_names_that_its_nodes_have_too(tmp_path):
    module, x = Net(lambda x: {"add": x - 1, "sub": x + 1}), randn(3)
    torch.export.save(torch.export.export(module, (x,)), tmp_path / "a.pt2")
    check_conversion(tmp_path / "a.pt2", [x.numpy()], {k: y.numpy() for k, y in module(x).items()})
    assert moconv.verify(tmp_path / "a.pt2").matches


def test_a_model_of_transformers_with_its_cache():
    config = transformers.T5Config(
        vocab_size=50, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2
    )
    module, ids = transformers.T5ForConditionalGeneration(config).eval(), torch.arange(20)[None]
    example = {"input_ids": ids, "decoder_input_ids": ids}
    model = moconv.convert(
        module, example_input=example, input="input_ids[?,?],decoder_input_ids[?,?]"
    )
    source, target = ids.view(2, 10), ids.view(4, 5)[:2]
    wanted = module(input_ids=source, decoder_input_ids=target)
    got = dict(
        zip(
            [x.name for x in model.outputs],
            run(model.to_openvino(), [source.numpy(), target.numpy()]),
            strict=True,
        )
    )
    assert_close(got["logits"], wanted.logits.detach().numpy())
    assert_close(got[f"{list(wanted)[1]}.0.0"], next(iter(wanted[1]))[0].detach().numpy())


def test_a_missing_operator_is_decomposed():
    module = Net(lambda x: torch.gradient(x)[0])
    matches(moconv.convert(module, example_input=randn(5)), module, randn(5))


def branch(x):
    return x if x.sum() > 0 else -x


def special(x):
    return x.digamma()


@pytest.mark.parametrize("function", [branch, special])
def test_an_error_names_the_module_and_the_line(function):
    with pytest.raises(moconv.ConversionError) as caught:
        moconv.convert(Net(function), example_input=randn(3))
    assert re.search(r"(?s)the Net: .*test_live.py:\d+: return", str(caught.value))
    assert not re.search(r"\.pt2|run_decompositions|[Ee]xport it", str(caught.value))


@pytest.mark.parametrize("compile", [torch.jit.trace, lambda module, x: torch.jit.script(module)])
def test_torchscript(compile, tmp_path, monkeypatch):
    module, x = classifier(), randn(1, 3, 8, 8)
    scripted = compile(module, x)
    matches(moconv.convert(scripted, example_input=x), module, x)
    scripted.save(path := tmp_path / "net.pt")
    with pytest.raises(moconv.ConversionError, match="TorchScript") as caught:
        moconv.convert(path)
    monkeypatch.chdir(tmp_path)
    exec(
        str(caught.value).splitlines()[-1].strip(),
        {"moconv": moconv, "torch": torch, "path": path, "example_input": x},
    )
    (saved,) = (tmp_path / "ir").glob("*.xml")
    assert_close(run(openvino.Core().read_model(saved), [x.numpy()])[0], module(x).detach().numpy())


def test_the_advice_on_a_checkpoint_runs(tmp_path, monkeypatch):
    module, x = classifier(), randn(1, 3, 8, 8)
    monkeypatch.chdir(tmp_path)
    torch.save(module.state_dict(), "net.pth")
    with pytest.raises(moconv.ConversionError) as caught:
        moconv.convert("net.pth")
    exec(
        str(caught.value).splitlines()[-1].strip(),
        {"torch": torch, "model": module, "example_input": x},
    )
    matches("model.pt2", module, x)


def test_stored_types_and_spectral_norm():
    layer = nn.Sequential(
        nn.utils.spectral_norm(nn.Linear(3, 3)),
        nn.utils.parametrizations.spectral_norm(nn.Linear(3, 3)),
    )
    layer.register_buffer("counts", torch.tensor([1, 40000, 65535], dtype=torch.uint16))
    layer.register_buffer("halves", randn(3, 4).bfloat16().T[::2])
    module = Net(lambda x: layer(x) + layer.counts.float() / 65535 + layer.halves.float())
    module.layer = layer.eval()
    matches(moconv.convert(module, example_input=randn(2, 3)), module, randn(2, 3))
