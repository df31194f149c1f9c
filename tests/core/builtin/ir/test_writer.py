"""The IR writer: names, weights, float16, and the files."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv import ConversionError, ops
from moconv.graph import FileRange, Graph, Range, SourceFile, State, Tensor, Value, constant, types
from moconv.lowerings.basics import arange, size
from moconv.testing import assert_close, model_of, new_request, normal, read, run, tensor

X = tensor("x", 1)
NAMES = st.text(
    st.characters(categories=["L", "N", "P", "S", "Zs"], include_characters="\t\n"), min_size=1
)


def in_file(path, *arrays):
    """Constants that lie in a file, at odd offsets."""
    path.write_bytes(b"".join(b"." + array.tobytes() for array in arrays))
    file, offset, values = SourceFile(path), 1, []
    for array in arrays:
        stored = FileRange(file, offset, array.nbytes)
        values.append(constant(Tensor(types.type_of(array), array.shape, stored)))
        offset += array.nbytes + 1
    return values


def stored_types(model, **options):
    constants = [
        op for op in read(model, **options).get_ordered_ops() if op.get_type_name() == "Constant"
    ]
    return sorted(type.to_string() for op in constants if (type := op.get_element_type()).is_real())


@given(st.lists(NAMES, min_size=2, max_size=2, unique=True))
def test_any_name_survives(names):
    x = tensor(names[0], 1)
    model = model_of([x], -x)
    model.graph = Graph([x], model.graph.outputs, names[1:])
    ir = read(model)
    assert [ir.input().names, ir.output().names] == [{name} for name in names]


def test_a_name_that_xml_cannot_hold_is_refused_at_a_port_and_replaced_inside(tmp_path):
    inner = -X
    inner.name = inner.producer.origin = "bell\a"
    ElementTree.parse(model_of([X], ops.Abs(inner)).save(tmp_path)[0])
    x = tensor("bell\a", 1)
    with pytest.raises(ConversionError, match=r"cannot hold the name 'bell\\x07'"):
        model_of([x], -x).save(tmp_path)


def test_every_output_has_its_own_name():
    y, unused = -X, tensor("unused", 2)
    ir = read(model_of([unused, X], [y, X, constant([5.0]), y]))
    assert [port.names for port in ir.inputs] == [{"unused"}, {"x"}]
    assert [port.names for port in ir.outputs] == [{"y0"}, {"y1"}, {"y2"}, {"y3"}]
    results = run(ir, {"unused": normal(2), "x": np.float32([2])})
    assert np.ravel(results).tolist() == [-2, 2, 5, -2]


def test_bounds_are_written():
    x = tensor("x", Range(1, 8), Range(0, 4), Range(2), None, 3)
    assert str(read(model_of([x], -x)).input().partial_shape) == "[1..8,..4,2..,?,3]"


def test_an_unknown_rank_asks_for_the_shape():
    x = Value(types.f32, None, "image")
    with pytest.raises(ConversionError, match=r"--input 'image\[1,3"):
        read(model_of([x], -x))


@pytest.mark.parametrize("compress", [True, False])
def test_weights_are_streamed_and_equal_ones_stored_once(tmp_path, compress):
    first = normal(300_000).astype(np.float16).astype(np.float32)
    differs_at_the_end = np.append(first[:-1], np.float32(9))
    arrays = first, differs_at_the_end, first.reshape(3, -1), differs_at_the_end.reshape(2, -1)
    model = model_of([X], [X * weight for weight in in_file(tmp_path / "weights", *arrays)])
    _, weights = model.save(tmp_path, compress_to_fp16=compress)
    assert weights.stat().st_size == 2 * first.nbytes // (1 + compress)
    results = run(read(model, compress_to_fp16=compress), {"x": np.float32([1])})
    for result, array in zip(results, arrays, strict=True):
        np.testing.assert_array_equal(result, array)


@pytest.mark.parametrize(
    ("weights", "stored"),
    [
        (normal(200_000), "f16"),
        (np.append(normal(200_000), 1e-12), "f16"),
        (np.append(normal(20), [-np.inf, 65504]), "f16"),
        (np.eye(30) * 0.1, "f16"),
        ([0.5, 2], "f16"),
        (np.append(normal(200_000), 70_000), "f32"),
        (normal(200_000) * 1e-6, "f32"),
        (np.append(normal(20), 1e-12), "f32"),
        ([1e-5], "f32"),
        ([4 / 3], "f32"),
    ],
)
def test_float16_is_used_only_where_it_holds_the_tensor(weights, stored):
    weights, after = np.float32(weights), normal(40)
    model = model_of([X], [X * weights, X + after])
    assert stored_types(model, compress_to_fp16=True) == sorted([stored, "f16"])
    got = run(read(model, compress_to_fp16=True), {"x": np.float32([1])})
    np.testing.assert_array_equal(got[0], weights.astype("f2" if stored == "f16" else "f4"))
    assert_close(got[1], 1 + after, 2e-3)


def test_float16_leaves_arithmetic_on_sizes_alone():
    x = tensor("x", None)
    angles = ops.Unsqueeze(arange(size(x, 0), types.f32), [1]) * normal(32)
    assert stored_types(model_of([x], ops.Cos(angles)), compress_to_fp16=True) == ["f32"]


def test_saving_leaves_the_model_as_it_was(tmp_path):
    model = model_of([X], ops.Floor(X / normal(50)))
    first = [path.read_bytes() for path in model.save(tmp_path)]
    model.save(tmp_path, compress_to_fp16=True)
    assert [path.read_bytes() for path in model.save(tmp_path)] == first


def test_a_changed_source_is_refused_and_leaves_nothing(tmp_path):
    model = model_of([X], X * in_file(tmp_path / "weights", normal(1000))[0])
    (tmp_path / "weights").write_bytes(bytes(5000))
    with pytest.raises(ConversionError, match="weights has changed"):
        model.save(tmp_path / "new" / "folder")
    assert [path.name for path in tmp_path.iterdir()] == ["weights"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("failing", range(4))
@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()])
def test_the_pair_is_never_one_old_and_one_new(tmp_path, monkeypatch, failing, failure):
    model_of([X], X * normal(3)).save(tmp_path)
    old, replace, calls = contents(tmp_path), Path.replace, iter(range(99))

    def watched(source, destination):
        now = contents(tmp_path)  # what a kill at this moment would leave
        assert "test.xml" not in now or {name: now[name] for name in old} == old
        if next(calls) == failing:
            raise failure
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", watched)
    with pytest.raises((ConversionError, KeyboardInterrupt)):
        model_of([X], X * normal(9)).save(tmp_path)
    assert contents(tmp_path) == old


def test_state_lasts_from_call_to_call_and_metadata_is_kept():
    x, total = tensor("x", 2), tensor("total", 2)
    model = model_of([x, total], [x * 2 + total, x + total])
    metadata = {"about": {"rate": 16, "unit": 'k"Hz<'}}
    model.graph = Graph(
        [x, total], model.graph.outputs, ["y", "next"], {"total": State("next")}, metadata
    )
    assert [port.name for port in model.inputs + model.outputs] == ["x", "y"]
    ir = read(model)
    assert [ir.get_rt_info(["about", key]).astype(str) for key in ("rate", "unit")] == [
        "16",
        'k"Hz<',
    ]
    request, feed = new_request(ir), {"x": np.array([1, 10], np.float32)}
    assert [request.infer(feed)["y"].tolist() for _ in range(3)] == [[2, 20], [3, 30], [4, 40]]
    request.reset_state()
    assert request.infer(feed)["y"].tolist() == [2, 20]


def test_equal_layers_are_written_once_unless_they_are_outputs():
    x = tensor("x", 3)
    sums = [ops.Exp(x + 1) for _ in range(4)]
    ir = read(model_of([x], [sums[0] * sums[1], sums[2], sums[3], ops.Exp(x + 2)]))
    kinds = [op.get_type_name() for op in ir.get_ordered_ops()]
    assert (kinds.count("Add"), kinds.count("Exp")) == (2, 4)
    feed = normal(3)
    wanted = np.exp(2 * feed + 2), np.exp(feed + 1), np.exp(feed + 1), np.exp(feed + 2)
    for got, want in zip(run(ir, [feed]), wanted, strict=True):
        assert_close(got, want)
