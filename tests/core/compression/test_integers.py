"""`--compress-weights`, from the graph to the runtimes."""

import numpy as np
import pytest

import moconv
from moconv import ops
from moconv.graph import Graph, constant, types
from moconv.lowerings.basics import arange, cast, size, slice_axis
from moconv.testing import model_of, normal, tensor
from tests.support import onnx_models
from tests.support.against_onnx import model_on
from tests.support.command import moconv_command
from tests.support.compression import SETTINGS, compiled_weight_types, distance, in_onnxruntime
from tests.support.runtime import CORE, REGISTRY

IDS = np.arange(12).reshape(3, 4)
WORST = {"int8": 0.02, "int4": 0.2}
"""A layer errs by 0.3 steps, each 1/255 or 1/15 of 5 standard deviations. Some forms have two."""


def weights(*shape, seed=7):
    return constant(normal(*shape, seed=seed) / 8)


def head(y):
    return ops.Tanh(y) @ weights(y.dims[-1], 128, seed=8)


def tied(ids):
    table = weights(200, 64)
    return ops.MatMul(ops.Gather(table, ids, 0) @ weights(64, 64), table, transpose_b=True)


def halves_of_one_weight(x):
    first, second = ops.Split(weights(256, 128), 0, num_splits=2)
    return head(ops.MatMul(x, first, transpose_b=True) @ second)


FORMS = {
    "inputs first": (lambda x: head(x @ weights(128, 96)), (3, 5, 128)),
    "outputs first": (lambda x: head(ops.MatMul(x, weights(96, 128), transpose_b=True)), (3, 128)),
    "scaled after": (lambda x: head(x @ weights(128, 128) * normal(128) + 1), (3, 128)),
    "first factor": (lambda x: head(weights(128, 128) @ x), (3, 128, 64)),
    "batched": (lambda x: head(x @ weights(4, 128, 96)), (4, 5, 128)),
    "experts": (lambda x: head(ops.MatMul(x, weights(4, 96, 256), transpose_b=True)), (4, 5, 256)),
    "one expert": (lambda x: head(ops.MatMul(x, weights(1, 96, 256), transpose_b=True)), (4, 1, 256)),
    "shared input": (lambda x: head(ops.MatMul(x, weights(4, 96, 256), transpose_b=True)), (4, 256)),
    "more axes": (lambda x: head(ops.MatMul(x, weights(4, 96, 256), transpose_b=True)), (2, 4, 3, 256)),
    "einsum": (lambda x: head(ops.Einsum(x, weights(4, 32, 96), equation="bhd,hdn->bn")), (3, 4, 32)),
    "vector": (lambda x: head(x @ weights(128, 96)), (128,)),
    "table": (lambda ids: head(ops.Gather(weights(128, 128), ids, 0)), IDS),
    "table of matrices": (lambda ids: head(ops.Gather(weights(64, 4, 32), ids, 0)), IDS),
    "tied": (tied, IDS),
    "split": (halves_of_one_weight, (3, 128)),
    "sliced": (lambda x: head(x @ slice_axis(weights(300, 96), 0, -128)), (3, 128)),
    "float16": (lambda x: head(x @ cast(constant(normal(256, 256) / 16, types.f16), x.type)), (3, 256)),
    "bfloat16": (lambda x: head(x @ cast(constant(normal(128, 96) / 8, types.bf16), x.type)), (3, 128)),
    "odd sizes": (lambda x: head(x @ weights(101, 99)), (3, 101)),
    "no power of two": (lambda x: head(x @ weights(220, 97)), (1, 220)),
    "groups of 16": (lambda x: head(x @ weights(240, 97)), (1, 240)),
}  # fmt: skip


@pytest.mark.parametrize(("kind", "group"), [("int8", None), ("int8", 32), ("int4", None)])
@pytest.mark.parametrize("form", FORMS)
def test_both_formats_hold_the_same_weights_close_to_the_sources(form, kind, group, tmp_path):
    build, x = FORMS[form]
    feed = {"x0": x if x is IDS else normal(*x)}
    model = model_on(build, [feed["x0"]], open_axes=[0] if feed["x0"].ndim == 2 else [])
    want = in_onnxruntime(model.save(tmp_path / "plain.onnx")[0], feed)
    onnx, xml = (
        model.save(tmp_path / name, compress_weights=kind, group_size=group)[0]
        for name in ("small.onnx", "small.xml")
    )
    assert model.weight_counts.get("unchanged", 0) < 200
    rounded = in_onnxruntime(onnx, feed)
    assert 1e-4 < distance(rounded, want) < WORST[kind]
    assert distance(in_onnxruntime(onnx, feed, optimized=True), rounded) < 0.02
    for name, settings in SETTINGS.items():  # all but the first round the activations too
        got = CORE.compile_model(xml, "CPU", settings)(feed)[0]
        assert distance(got, rounded) < (1e-4 if name == "exact" else 0.02)


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(("kind", "kept"), [("int8", {"u8"}), ("int4", {"u4", "u8"})])
@pytest.mark.parametrize("form", ["inputs first", "outputs first", "tied", "split", "float16"])
def test_the_compiled_model_keeps_them_compressed(form, kind, kept, settings, tmp_path):
    build, x = FORMS[form]
    model = model_on(build, [x if x is IDS else normal(*x)], open_axes=[0])
    xml, _ = model.save(tmp_path, compress_weights=kind)
    assert compiled_weight_types(xml, SETTINGS[settings]) == kept


def counts(build, x, folder, kind="int4"):
    model = model_of([x], build(x))
    model.save(folder, compress_weights=kind)
    return {key: count for key, count in model.weight_counts.items() if count > 200}


def test_a_tied_table_is_stored_once_in_8_bits(tmp_path):
    assert counts(tied, tensor("ids", None, type=types.i64), tmp_path) == {
        "int4": 64 * 64,
        "int8": 200 * 64,
    }
    assert (tmp_path / "model.bin").stat().st_size < 200 * 64 + 64 * 64


def test_each_last_layer_gets_8_bits(tmp_path):
    def build(x):
        hidden = x @ weights(64, 64)
        return [hidden, hidden @ weights(64, 100), hidden @ weights(64, 200)]

    assert counts(build, tensor("x", 1, 64), tmp_path) == {"int4": 64 * 64, "int8": 64 * 300}


def test_weights_in_a_branch_are_compressed(tmp_path):
    def build(x):
        branches = {
            name: Graph.trace(lambda x, seed=seed: [head(x @ weights(64, 64, seed=seed))], [x])
            for seed, name in enumerate(["then_body", "else_body"])
        }
        return ops.If(ops.ReduceSum(x, [0, 1]) > 0, x, **branches)

    assert counts(build, tensor("x", 1, 64), tmp_path) == {"int4": 2 * 64 * 64, "int8": 64 * 128}
    for x in (np.ones((1, 64), np.float32), -np.ones((1, 64), np.float32)):
        want = np.tanh(x @ normal(64, 64, seed=int(x[0, 0] < 0)) / 8) @ normal(64, 128, seed=8) / 8
        assert distance(CORE.compile_model(tmp_path / "model.xml", "CPU")(x)[0], want) < 0.2


def rotated(x):
    places = cast(ops.ReduceSum(x, [1]), types.i64)
    return x * ops.Gather(weights(100, 64), places, 0)


def quantized(x):
    levels = np.random.default_rng(0).integers(0, 255, (64, 100), np.uint8)
    return x @ ops.Dequantize(levels, 0.01, constant(128, types.u8))


@pytest.mark.parametrize(
    "build",
    [
        lambda x: x + ops.Gather(weights(100, 64), arange(size(x, 0)), 0),
        rotated,
        quantized,
        lambda x: x @ weights(64, 10),
        lambda x: slice_axis(x, 1, 0, 8) @ weights(8, 1000),
        lambda x: ops.Convolution(ops.Unsqueeze(x, [2]), weights(100, 64, 1)),
    ],
)
def test_what_stays_as_it_is(build, tmp_path):
    x = tensor("x", None, 64)
    model = model_of([x], build(x))
    plain, small = (model.save(tmp_path / str(x), compress_weights=x) for x in (None, "int4"))
    assert list(model.weight_counts) == ["unchanged"]
    assert [path.read_bytes() for path in plain] == [path.read_bytes() for path in small]


@pytest.mark.parametrize("suffix", [".xml", ".onnx"])
def test_float16_takes_the_rest_and_the_bytes_are_the_same_each_time(suffix, tmp_path):
    x = tensor("x", 1, 64, 1)
    features = ops.Squeeze(ops.Convolution(x, weights(1024, 64, 1)), [2])
    model = model_of([x], features @ weights(1024, 600))
    first, second, larger = (
        model.save(tmp_path / name / f"m{suffix}", compress_weights="int8", compress_to_fp16=halve)
        for name, halve in (("first", True), ("second", True), ("larger", False))
    )
    assert first[-1].read_bytes() == second[-1].read_bytes()
    assert larger[-1].stat().st_size - first[-1].stat().st_size == pytest.approx(
        2 * 1024 * 64, 0.01
    )


@pytest.fixture
def source(tmp_path):
    nodes = [
        onnx_models.node("MatMul", ["x", "first"], ["hidden"]),
        onnx_models.node("MatMul", ["hidden", "last"], ["y"]),
    ]
    constants = {"first": normal(128, 64), "last": normal(64, 100)}
    proto = onnx_models.model_of(nodes, {"x": normal(2, 128)}, constants=constants)
    (path := tmp_path / "net.onnx").write_bytes(proto.SerializeToString())
    return path


def test_the_summary_has_the_sizes_and_the_counts(source, tmp_path):
    result = moconv_command("convert", source, "-o", tmp_path, "--compress-weights", "int4")
    lines = [line.split() for line in result.out.splitlines()]
    assert ["weights", "int4", "8,192"] in lines and ["weights", "int8", "6,400"] in lines
    assert any(line[:4] == ["size", "58.5", "kB", "before"] for line in lines), result.out


def test_the_progress_ends_near_its_total(source, tmp_path):
    class Progress(moconv.Watcher):
        def begin(self, step, total=0):
            self.total, self.done = total, 0

        def advance(self, amount):
            self.done += amount

    model = moconv.convert(source, registry=REGISTRY, watcher=(progress := Progress()))
    model.save(tmp_path, compress_weights="int4")
    assert progress.done == pytest.approx(progress.total, rel=0.1)


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_verify_takes_a_tolerance_that_suits_the_type(kind, source):
    options = {"compress_weights": kind, "registry": REGISTRY}
    result = moconv.verify(source, **options)
    assert result.matches and 1e-3 < result.outputs[0].relative < WORST[kind]
    assert moconv.verify(source, tolerance=1e-3, **options).differs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--compress-weights int2", "takes int8 or int4, not 'int2'"),
        ("--group-size 32", "needs --compress-weights"),
        ("--compress-weights int4 --group-size 48", "a power of two from 16 up, not 48"),
        ("--compress-weights int4 --group-size -1", "a power of two from 16 up, not -1"),
    ],
)
def test_wrong_options(arguments, message, source):
    result = moconv_command("convert", source, *arguments.split())
    assert result.status == 2 and message in result.err
