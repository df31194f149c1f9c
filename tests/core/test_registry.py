"""Discovery through entry points, and the contract between the core and a plugin."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest

import moconv
from moconv import PluginError, Registry, hookimpl
from moconv.plugin import Extractors
from moconv.testing import assert_close, normal, run
from tests.support import toy_plugin
from tests.support.command import moconv_command
from tests.support.runtime import CORE


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "model.txt").write_text("toy 3 negate twice twice")
    return tmp_path / "model.txt"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a distribution out on the path, as an installer would."""

    def install(module):
        info = tmp_path / "site" / "moconv_toy-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Name: moconv-toy\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[moconv]\ntoy = {module}\n")
        shutil.copy(toy_plugin.__file__, info.parent / "moconv_toy.py")
        monkeypatch.syspath_prepend(info.parent)

    return install


def test_a_plugin_found_by_its_entry_point_uses_all_four_hooks(install, toy, tmp_path):
    install("moconv_toy")
    model = moconv.convert(toy)
    assert [node.op.name for node in model.graph.nodes] == ["Negative", "Tile"]
    assert model.outputs[0].describe() == "f32[12]"
    ir = CORE.read_model(model.save(tmp_path)[0])
    assert_close(run(ir, {"t0": normal(3)})[0], np.tile(-normal(3), 4))


def test_the_commands_show_it_and_take_its_option(install, toy, tmp_path):
    install("moconv_toy")
    listed = " ".join(moconv_command("plugins").out.split())
    assert (
        "toy moconv-toy 1.0 reads toy extract, frontends, infer, replace_op, replace_pattern"
        in listed
    )
    assert moconv_command("passes", "toy").out.split()[3:6] == [
        "toy.merge-repeats",
        "toy",
        "toy.lower-repeat",
    ]
    assert "For toy: --skip-steps INTEGER Leave out the first steps." in " ".join(
        moconv_command("convert", "--help").out.split()
    )
    assert "f32[6]" in moconv_command("convert", toy, "--skip-steps", 2, "-o", tmp_path).out


def test_a_pass_whose_condition_fails_is_skipped(toy):
    model = moconv.convert(toy, registry=Registry({"toy": toy_plugin}), skip_steps=1)
    assert [node.op.name for node in model.graph.nodes] == ["Tile", "Tile"]


def test_a_plugin_that_does_not_import_is_named(install):
    install("moconv_absent")
    (failure,) = Registry().failures.values()
    assert "'toy' cannot be loaded" in failure


def toy_without(hook):
    return SimpleNamespace(**{name: x for name, x in vars(toy_plugin).items() if name != hook})


def test_an_op_must_be_declared(toy):
    with pytest.raises(
        PluginError, match=r"`infer` hook declares the op of node 't2' \(toy.Repeat\)"
    ):
        moconv.convert(toy, registry=Registry({"toy": toy_without("infer")}))


def test_an_op_must_be_lowered(toy, tmp_path):
    model = moconv.convert(toy, registry=Registry({"toy": toy_without("replace_op")}))
    with pytest.raises(PluginError, match=r"\(toy.Repeat\) has no form in the IR"):
        model.save(tmp_path)


def test_two_plugins_may_not_extract_one_operator(toy):
    extractor = Extractors()
    extractor("negate")(lambda x: x)
    rival = SimpleNamespace(extract=hookimpl(lambda: extractor))
    with pytest.raises(PluginError, match="'rival' and 'toy' both extract negate"):
        moconv.convert(toy, registry=Registry({"toy": toy_plugin, "rival": rival}))
