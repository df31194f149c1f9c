"""The usual kinds of nnet3 network, as whole utterances."""

import re

import numpy as np
import pytest

import moconv
from moconv import UsageError
from moconv.testing import assert_close, normal, read, reshaped, run
from tests.support.command import moconv_command
from tests.support.kaldi import (
    Converted,
    forward,
    kaldi,
    needs_kaldi,
    nnet3_compute,
    with_transitions,
)
from tests.support.runtime import CORE

pytestmark = needs_kaldi

IVECTOR = normal(1, 4)
UTTERANCES = [normal(frames, 8) for frames in (1, 3, 4, 62)]


def assert_like_kaldi(converted, model, factor=1, utterances=UTTERANCES, ivector=IVECTOR):
    expected = nnet3_compute(model, utterances, factor=factor, ivector=ivector)
    for frames, want in zip(utterances, expected, strict=True):
        assert_close(converted(frames), want)


@pytest.mark.parametrize("factor", [1, 3])
@pytest.mark.parametrize("name", ["tdnnf", "cnn_tdnn", "tdnn_lstm"])
def test_outputs_and_contexts_are_kaldis(name, factor, recipe):
    converted = Converted(recipe(name), IVECTOR, frame_subsampling_factor=factor)
    assert_like_kaldi(converted, recipe(name), factor)
    info = dict(re.findall(r"(\w+)-context: (\d+)", kaldi("nnet3-info", recipe(name))))
    assert {side: str(converted.setting(f"{side}_context")) for side in ("left", "right")} == info
    assert converted.setting("frame_subsampling_factor") == factor


@pytest.mark.parametrize(
    "options", [{}, {"right_context": 96, "input_period": 2, "output_period": 6}], ids=str
)
def test_an_x_vector(options, recipe):
    """Under Kaldi's default floor, a constant column's deviation is the root of rounding noise."""
    model = recipe("x_vector", variance_floor=1e-3, **options)
    utterances = [normal(frames, 8) for frames in (1, 42, 99, 100, 151)]
    converted = Converted(model)
    expected = forward("nnet3-xvector-compute", model, utterances, "--use-gpu=no")
    for frames, want in zip(utterances, expected, strict=True):
        assert_close(converted(frames), want)


@pytest.mark.parametrize(("left", "right", "factor"), [(4, 0, 1), (0, 30, 3), (150, 150, 1)])
def test_statistics_in_a_sliding_window_are_no_x_vector(left, right, factor, recipe):
    model = recipe("x_vector", variance_floor=0.01, left_context=left, right_context=right)
    converted = Converted(model, frame_subsampling_factor=factor)
    assert_like_kaldi(converted, model, factor, [normal(20, 8), normal(200, 8)], ivector=None)


def rows_of_products(model):
    return [node.outputs[0].dims[0] for node in model.graph.nodes_by_op["MatMul"]]


def test_subsampling_computes_only_the_frames_that_are_needed(recipe):
    """The frames that each product needs are found here by listing them."""
    model = moconv.convert(recipe("tdnnf"), input={"input": [300, 8]}, frame_subsampling_factor=3)
    frames = set(range(0, 300, 3))
    needed = 4 * len(frames)  # the products after the last layer
    for stride in reversed([1, 1, 1, 0, 3, 3]):
        inner = {t + offset for t in frames for offset in (0, stride)}
        needed += len(frames) + len(inner)
        frames |= {t + offset for t in inner for offset in (-stride, 0)}
    assert sum(rows_of_products(model)) == needed + len(frames)


def test_a_loop_multiplies_only_what_recurs(recipe):
    loop = moconv.convert(recipe("tdnn_lstm")).graph.nodes_by_op["Loop"][0]
    products = loop.attributes["body"].nodes_by_op["MatMul"]
    assert [node.inputs[0].shape for node in products] == [(3, 4), (3, 16)]


def test_a_stack_of_convolutions_stays_in_feature_maps(recipe):
    by_op = moconv.convert(recipe("cnn_tdnn")).graph.nodes_by_op
    assert (len(by_op["Convolution"]), len(by_op["Transpose"])) == (6, 2)


@pytest.mark.parametrize("node", ["output-xent", "prefinal-l", "n8"])
def test_any_node_can_be_the_output(node, recipe, tmp_path):
    edited, config = tmp_path / "edited.raw", tmp_path / "config"
    config.write_text(f"output-node name=output input={node}\n")
    rename = (
        "--edits=remove-output-nodes name=output;rename-node old-name=output-xent new-name=output"
    )
    kaldi(
        "nnet3-copy",
        rename if "xent" in node else f"--nnet-config={config}",
        recipe("tdnnf"),
        edited,
    )
    converted = Converted(recipe("tdnnf"), IVECTOR, output=node)
    assert converted.ir.output().names == {node}
    assert_like_kaldi(converted, edited)


def test_any_node_can_be_the_input(recipe):
    front = Converted(recipe("tdnnf"), IVECTOR, output="prefinal-l")
    back = Converted(recipe("tdnnf"), input="prefinal-l")
    assert [port.describe() for port in back.model.inputs] == ["f32[frames,12]"]
    assert_like_kaldi(lambda frames: back(front(frames)), recipe("tdnnf"))


def test_several_outputs(recipe):
    names, feed = ["output-xent", "output"], {"input": UTTERANCES[-1], "ivector": IVECTOR}
    results = run(read(moconv.convert(recipe("tdnnf"), output=names)), feed)
    for name, got in zip(names, results, strict=True):
        assert_close(got, Converted(recipe("tdnnf"), IVECTOR, output=name)(feed["input"]))


def test_a_fixed_length_can_be_reshaped(recipe):
    model = moconv.convert(recipe("tdnn_lstm"), input="input[1,8]", frame_subsampling_factor=3)

    def converted(frames):
        feed = {"input": frames, "ivector": IVECTOR}
        return run(reshaped(read(model), feed), feed)[0]

    assert_like_kaldi(converted, recipe("tdnn_lstm"), 3)


@pytest.mark.parametrize("name", ["tdnnf", "tdnn_lstm"])
def test_float16(name, recipe):
    feed = {"input": UTTERANCES[-1], "ivector": IVECTOR}
    (got,) = run(read(moconv.convert(recipe(name)), compress_to_fp16=True), feed)
    (want,) = nnet3_compute(recipe(name), [feed["input"]], ivector=IVECTOR)
    assert 0 < np.abs(got - want).max() < 0.02 * np.abs(want).mean()


@pytest.mark.parametrize("chain", [False, True])
def test_the_summary_points_out_a_chain_model(chain, recipe, tmp_path):
    model = tmp_path / "final.mdl"
    kaldi("nnet3-am-init", with_transitions(tmp_path, 10, chain), recipe("tdnn_lstm"), model)
    plain = moconv_command("convert", model, "-o", tmp_path).out
    assert ("looks like a chain model" in plain) == chain
    assert re.search(r"kaldi +right_context +21\n", plain)
    given = moconv_command("convert", model, "-o", tmp_path, "--frame-subsampling-factor", 3).out
    assert "chain model" not in given
    assert CORE.read_model(tmp_path / "final.xml").get_rt_info(["kaldi", "left_context"]) == "11"


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("tdnnf", {"frame_subsampling_factor": 0}, "must be from 1"),
        ("x_vector", {"frame_subsampling_factor": 3}, "does not apply to an x-vector"),
        ("tdnnf", {"input": "input[?,9]"}, r"must be f32\[frames,8\]"),
        ("tdnnf", {"input": "ivector[2,4]"}, r"must be f32\[1,4\]"),
        ("tdnnf", {"output": "prefinal-1"}, "Did you mean 'prefinal-l'"),
        ("tdnnf", {"output": "input"}, "both an input and an output"),
    ],
)
def test_options_that_do_not_fit(name, options, words, recipe):
    with pytest.raises(UsageError, match=words):
        moconv.convert(recipe(name), **options)
