"""The ways in which a file may store a model, and the ways in which it may be damaged."""

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

import moconv
from moconv.graph import FileRange
from moconv.testing import assert_close, normal, read, run
from moconv_onnx import reader
from tests.support.onnx_models import check, convert, graph_of, model_of, node, port
from tests.support.runtime import REGISTRY

FEED, WEIGHTS = {"x": normal(2, 40)}, normal(40, 40)


def dense():
    nodes = [node("MatMul", ["x", "w"], ["t"]), node("Reshape", ["t", "shape"], ["y"])]
    return model_of(nodes, FEED, constants={"w": WEIGHTS, "shape": [0, 8, 5]})


def assert_is_dense(path):
    (y,) = run(read(moconv.convert(path, registry=REGISTRY)), FEED)
    assert_close(y, (FEED["x"] @ WEIGHTS).reshape(2, 8, 5))


@pytest.mark.parametrize("count", [3, 1000])
@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?"]
)
def test_typed_fields(tmp_path, dtype, count):
    values = (np.arange(count) % 100 - (0 if dtype[0] == "u" else 1)).astype(dtype)
    tensor = helper.make_tensor("c", helper.np_dtype_to_tensor_dtype(values.dtype), [count], values)
    assert not tensor.raw_data
    onnx.save(model_of([node("Constant", [], ["y"], value=tensor)], {}), tmp_path / "m")
    assert_close(reader.read(tmp_path / "m").graph.constants["y"].read(), values)


def test_bfloat16_weights():
    proto = model_of([node("Cast", ["w"], ["t"], to=1), node("Mul", ["x", "t"], ["y"])], FEED)
    proto.graph.initializer.append(helper.make_tensor("w", TensorProto.BFLOAT16, [40], range(40)))
    check(proto, FEED)


def test_constants_listed_forms():
    forms = {"value_float": 1.5, "value_floats": [1.0, 2.0], "value_int": 3, "value_ints": [4, 5]}
    nodes = [node("Constant", [], [name], **{name: value}) for name, value in forms.items()]
    check(model_of(nodes, FEED, forms), FEED)


def test_large_payloads_stay_in_the_file_at_any_depth(tmp_path):
    body = graph_of(
        [node("Constant", [], ["c"], value=onnx.numpy_helper.from_array(WEIGHTS))], outputs="c"
    )
    proto = dense()
    proto.graph.node.append(node("If", ["p"], ["z"], then_branch=body, else_branch=body))
    onnx.save(proto, tmp_path / "m")
    graph = reader.read(tmp_path / "m").graph
    for tensor in (graph.constants["w"], graph.nodes[-1].attributes["else_branch"].constants["c"]):
        assert isinstance(tensor.data, FileRange)
        assert_close(tensor.read(), WEIGHTS)


def test_unsorted_nodes_and_initializers_listed_as_inputs():
    proto = dense()
    proto.graph.node.reverse()
    proto.graph.input.insert(0, port("w", WEIGHTS))
    assert [port.name for port in check(proto, FEED).inputs] == ["x"]


def save_with_external_data(folder, **options):
    onnx.save(dense(), folder / "m.onnx", save_as_external_data=True, size_threshold=0, **options)
    return folder / "m.onnx"


@pytest.mark.parametrize("options", [{"location": "all.data"}, {"all_tensors_to_one_file": False}])
def test_external_data(tmp_path, options):
    assert_is_dense(save_with_external_data(tmp_path, **options))


def test_external_data_through_links(tmp_path):
    path = save_with_external_data(tmp_path, location="all.data")
    for name in ("alone", "both"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "m.onnx").symlink_to(path)
    assert_is_dense(tmp_path / "alone" / "m.onnx")
    (tmp_path / "both" / "all.data").symlink_to((tmp_path / "all.data").rename(tmp_path / "blob"))
    assert_is_dense(tmp_path / "both" / "m.onnx")


def test_missing_or_short_external_data_is_named(tmp_path):
    path = save_with_external_data(tmp_path, location="all.data")
    (tmp_path / "all.data").write_bytes(bytes(100))
    with pytest.raises(moconv.ConversionError, match=r"tensor 'w'.*all.data' has 100 bytes"):
        moconv.convert(path)
    (tmp_path / "all.data").unlink()
    with pytest.raises(moconv.ConversionError, match=r"'w'.*all.data', which is missing"):
        moconv.convert(path)


@pytest.mark.parametrize("location", ["../all.data", "..\\all.data", "{folder}/all.data"])
def test_external_data_may_not_leave_the_folder(tmp_path, location):
    proto = onnx.load(
        save_with_external_data(tmp_path, location="all.data"), load_external_data=False
    )
    proto.graph.initializer[0].external_data[0].value = location.format(folder=tmp_path)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "m.onnx").write_bytes(proto.SerializeToString())
    with pytest.raises(moconv.ConversionError, match="outside the model's folder"):
        moconv.convert(tmp_path / "inner" / "m.onnx")


def test_saving_never_overwrites_external_data(tmp_path):
    path = save_with_external_data(tmp_path, location="m.bin")
    with pytest.raises(moconv.ConversionError, match=r"m\.bin is part of the source model"):
        moconv.convert(path).save(tmp_path)
    assert_is_dense(path)


@pytest.mark.parametrize("name", ["model", "MODEL.ONNX", "model.pb", "né ü.onnx"])
def test_the_content_decides_the_format(tmp_path, name):
    (tmp_path / name).write_bytes(dense().SerializeToString())
    assert_is_dense(tmp_path / name)


@given(st.integers(0, dense().ByteSize() - 20))
def test_a_file_cut_anywhere_is_refused(tmp_path, length):
    (tmp_path / "m.onnx").write_bytes(dense().SerializeToString()[:length])
    with pytest.raises(moconv.ConversionError, match=r"m\.onnx: .*(cut short|empty)"):
        moconv.convert(tmp_path / "m.onnx", registry=REGISTRY)


def test_nesting_past_the_limit_is_refused(tmp_path):
    def wrapped(number, content):
        size = len(content)
        return (
            bytes([number << 3 | 2, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + content
        )

    graph = wrapped(2, bytes(3000))
    for _ in range(2000):
        graph = wrapped(1, wrapped(5, wrapped(6, graph)))
    (tmp_path / "m.onnx").write_bytes(wrapped(7, graph))
    with pytest.raises(moconv.ConversionError, match="nested too deeply"):
        moconv.convert(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [
        ([node("Neg", ["t"], ["y"]), node("Neg", ["y"], ["t"])], "cycle through node 'y'"),
        ([node("Neg", ["ghost"], ["y"])], r"node 'y' \(Neg\): nothing produces the tensor 'ghost'"),
        ([node("Neg", ["x"], ["y"]), node("Abs", ["x"], ["y"])], "'y', which is defined already"),
    ],
)
def test_broken_graphs(nodes, complaint):
    with pytest.raises(moconv.ConversionError, match=complaint):
        convert(model_of(nodes, FEED))


def test_a_declared_size_that_dwarfs_the_data():
    proto = dense()
    proto.graph.initializer[0].dims[0] = 2**40
    with pytest.raises(moconv.ConversionError, match="tensor 'w': it holds 6400 bytes"):
        convert(proto)


def test_an_opset_from_the_future():
    with pytest.raises(moconv.ConversionError, match="opset 99"):
        convert(model_of([node("Neg", ["x"], ["y"])], FEED, opset=99))


def test_every_unsupported_operator_is_in_one_message():
    body = graph_of([node("Decode", ["b"], ["c"], domain="vendor", name="in\x1bside")], outputs="c")
    nodes = [
        node("Warp", ["x"], ["a"], domain="vendor", name="first"),
        node("Warp", ["a"], ["b"], domain="vendor"),
        node("If", ["b"], ["y"], then_branch=body, else_branch=graph_of([], outputs="x")),
        node("Unreached", ["x"], ["z"], domain="vendor"),
    ]
    with pytest.raises(moconv.ConversionError) as refusal:
        convert(model_of(nodes, FEED))
    assert str(refusal.value).splitlines()[1:-1] == [
        "  vendor.Decode (version 1): 1 node, 'in\\x1bside'",
        "  vendor.Warp (version 1): 2 nodes, such as 'first'",
    ]
