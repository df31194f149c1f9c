"""The passes for the runtime work in any order that their declarations allow."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

from moconv import Registry, hookimpl, ops, schedule
from moconv.conversion.passes import Passes
from moconv.plugin import op_replacement
from moconv.testing import model_of, read, run, tensor
from tests.core.builtin.ir.passes import test_exact_integers as integers
from tests.core.builtin.ir.passes import test_workarounds as workarounds
from tests.plugins.onnx import test_quantization as quantization
from tests.support.runtime import REGISTRY


def plain_cases(*modules):
    """Each test that needs no fixture, with the first of its parameters."""
    for module in modules:
        for name, test in vars(module).items():
            if name.startswith("test_") and not hasattr(test, "hypothesis"):
                arguments = {}
                for mark in getattr(test, "pytestmark", ()):
                    names, (first, *_) = mark.args
                    arguments |= (
                        {names: first}
                        if isinstance(names, str)
                        else dict(zip(names, first, strict=True))
                    )
                if len(arguments) == test.__code__.co_argcount:
                    yield test, arguments


@pytest.mark.parametrize("seed", range(4))
def test_the_workarounds_hold_with_the_ties_shuffled(seed, monkeypatch, tmp_path):
    shuffle = random.Random(seed).sample  # anew for each conversion
    monkeypatch.setattr(schedule, "_in_order_of_ties", lambda passes: shuffle(passes, len(passes)))
    first, second = ([entry.name for entry in Passes(REGISTRY, "").schedule] for _ in range(2))
    assert first != second
    cases = list(plain_cases(workarounds, integers, quantization))
    assert len(cases) > 20
    for test, arguments in cases:
        test(**arguments)
    form = list(quantization.QuantFormat)[seed % 2]
    quantization.test_a_statically_quantized_model_runs_in_8_bits(form, True, False, tmp_path)
    quantization.test_a_dynamically_quantized_model_keeps_its_bytes(tmp_path)


def flooring(**placement):
    """A plugin whose pass for the IR builds Floor(x / 41), which the runtime gets wrong."""
    floors = op_replacement("my.floors", ops.Sign, target="ir", **placement)(
        lambda node: ops.Floor(node.inputs[0] / 41)
    )
    return SimpleNamespace(replace_op=hookimpl(lambda: [floors]))


def converted_with(registry):
    x = tensor("x", 64)
    return model_of([x], ops.Sign(x), registry=registry)


@pytest.mark.parametrize("name", ["acme", "vendor"])
def test_a_plugins_pass_runs_before_the_workarounds_whatever_its_name(name):
    counts = np.arange(64, dtype=np.float32)
    (got,) = run(read(converted_with(Registry({name: flooring()}))), [counts * 41])
    np.testing.assert_array_equal(got, counts)


def test_a_plugins_pass_may_ask_to_run_after_them():
    ir = read(converted_with(Registry({"acme": flooring(run_after=["target-fixed"])})))
    types = {op.type_info.name for op in ir.get_ops()}
    assert types == {"Parameter", "Constant", "Divide", "Floor", "Result"}
