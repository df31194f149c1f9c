"""Chunks with state give what the whole utterance gives."""

from itertools import cycle, repeat

import numpy as np
import pytest

import moconv
from moconv import ConversionError
from moconv.testing import assert_close, normal, run
from tests.support.kaldi import Converted, needs_kaldi, nnet3
from tests.support.nnet3_recipes import Config
from tests.support.onnx_output import session_of

pytestmark = needs_kaldi

IVECTOR = normal(1, 4)
NETWORKS = pytest.mark.parametrize("name", ["tdnnf", "cnn_tdnn", "tdnn_lstm"])


@NETWORKS
@pytest.mark.parametrize("factor", [1, 3])
def test_any_chunks_after_any_reset(name, factor, recipe):
    whole = Converted(recipe(name), IVECTOR, frame_subsampling_factor=factor)
    chunked = Converted(recipe(name), IVECTOR, frame_subsampling_factor=factor, streaming=True)
    assert [port.name for port in chunked.model.inputs] == ["input", "ivector"]
    for length in (70, 1, 32):
        frames = normal(length, 8)
        for sizes in (repeat(1), repeat(2), repeat(17), repeat(1000), cycle([5, 1, 11])):
            assert_close(chunked.stream(frames, sizes), whole(frames))


def with_outer_state(converted, **first):
    states = {
        port.name: np.zeros(port.shape, port.type.numpy)
        for port in converted.model.inputs
        if "state" in port.name
    }
    states |= first

    def call(chunk):
        rows = converted(chunk, **states)
        for name in states:
            states[name] = converted.request.get_tensor(f"next_{name}").data.copy()
        return rows

    return call, states


@NETWORKS
def test_the_state_as_inputs_and_outputs(name, recipe):
    whole = Converted(recipe(name), IVECTOR, frame_subsampling_factor=3)
    chunked = Converted(recipe(name), IVECTOR, frame_subsampling_factor=3, remove_memory=True)
    assert not chunked.request.query_state()
    frames = normal(50, 8)
    call, _ = with_outer_state(chunked)
    assert_close(chunked.stream(frames, cycle([4, 1]), call), whole(frames))


@NETWORKS
def test_as_onnx(name, recipe, tmp_path):
    whole = Converted(recipe(name), IVECTOR, frame_subsampling_factor=3)
    chunked = Converted(recipe(name), IVECTOR, frame_subsampling_factor=3, streaming=True)
    session = session_of(chunked.model.save(tmp_path / "m.onnx")[0])
    metadata = session.get_modelmeta().custom_metadata_map
    assert int(metadata["kaldi.left_context"]) == chunked.setting("left_context")
    states = {x.name: np.zeros(x.shape, x.type.numpy) for x in chunked.model.graph.inputs[2:]}

    def call(chunk):
        names = ["output", *(metadata[f"state.{name}"] for name in states)]
        rows, *after = session.run(names, {"input": chunk, "ivector": IVECTOR, **states})
        states.update(zip(list(states), after, strict=True))
        return rows

    frames = normal(50, 8)
    assert_close(chunked.stream(frames, cycle([4, 1]), call), whole(frames))


@NETWORKS
def test_no_frame_is_computed_twice(name, recipe):
    chunked = Converted(recipe(name), IVECTOR, remove_memory=True)
    products = [
        op for op in chunked.ir.get_ops() if op.get_type_name() in ("MatMul", "Convolution")
    ]
    chunked.ir.add_outputs([op.output(0) for op in products])
    feed = {port.name: np.ones(port.shape, port.type.numpy) for port in chunked.model.inputs[1:]}
    results = run(chunked.ir, feed | {"input": normal(6, 8)})[-len(products) :]
    assert {len(rows) for rows in results} - {1} == {6}  # the i-vector has one row


def test_a_long_stream_keeps_its_phase(tmp_path):
    config = Config(2)
    model = nnet3(tmp_path, config.output("Append(Round(input, 7), IfDefined(Offset(input, -9)))"))
    chunked, frames = Converted(model, remove_memory=True), normal(60, 2)
    call, states = with_outer_state(chunked, state_0=np.array([7 * 149_796], np.int32))
    got = np.concatenate([call(chunk) for chunk in np.split(frames, 12)])
    assert states["state_0"] < 2**20 + 14
    assert_close(got[9:], Converted(model)(frames)[9:])


@NETWORKS
@pytest.mark.parametrize("before", [0, 2])
def test_a_chunk_of_part_of_a_row_gives_nan_until_the_reset(name, before, recipe):
    chunked = Converted(recipe(name), IVECTOR, frame_subsampling_factor=3, streaming=True)
    frames = normal(30, 8)
    want = chunked.stream(frames, repeat(2))
    chunked.request.reset_state()
    assert all(np.isfinite(chunked(frames)).all() for _ in range(before))
    assert all(np.isnan(chunked(frames[:length])).all() for length in (7, 6, 2, 30, 3))
    assert_close(chunked.stream(frames, repeat(2)), want)


@pytest.mark.parametrize(("name", "before"), [("tdnnf", 0), ("tdnnf", 9), ("tdnn_lstm", 9)])
def test_an_empty_chunk_does_no_harm_or_gives_nan(name, before, recipe):
    chunked, frames = Converted(recipe(name), IVECTOR, streaming=True), normal(20, 8)
    want = chunked(frames)[before:]
    chunked.request.reset_state()
    for chunk in [frames[:before], frames[:0]] if before else [frames[:0]]:
        chunked(chunk)
    if before and name == "tdnnf":
        assert_close(chunked(frames[before:]), want)
    else:
        assert np.isnan(chunked(frames[before:])).all()


def test_what_cannot_stream_is_refused_with_the_reason(recipe, tmp_path):
    optional = nnet3(tmp_path, Config(2).output("Append(input, IfDefined(Offset(input, 1)))"))
    for model, reason in (
        (recipe("tdnn_lstm", delay=3), "runs backward in time"),
        (recipe("x_vector"), "needs the whole utterance"),
        (optional, "must know which is the last"),
    ):
        with pytest.raises(ConversionError, match=f"cannot stream: node .* {reason}"):
            moconv.convert(model, streaming=True)
