"""The containers: graphs, checkpoints and SavedModels, sound or damaged."""

import shutil
import subprocess
import sys

import cramjam
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import moconv
from moconv import ConversionError, UsageError
from moconv.testing import assert_close, normal, read, run
from moconv_tf.files import checksums
from moconv_tf.files.table import read_table
from tests.support.command import moconv_command
from tests.support.tf_models import Frozen, check_saved, graph_mode, session, v1

X = normal(2, 200)


def converted(path, **options):
    model = moconv.convert(path, **options)
    return [port.name for port in model.inputs + model.outputs], run(read(model), [X])


def trained(folder, resource=True, partitioner=None, saver_keys=False):
    """A TF1 model whose variables are not what they were initialized to."""
    with graph_mode(v1_control_flow=True) as graph, session() as running:
        x = v1.placeholder(tf.float32, [None, 200], "x")
        w = v1.get_variable("layer/w", (200, 70), use_resource=resource, partitioner=partitioner)
        y = tf.identity(tf.tanh(x @ w), "y")
        running.run(v1.global_variables_initializer())
        for at, variable in enumerate(v1.global_variables()):
            variable.load(normal(*variable.shape, seed=at) / 9, running)
        v1.train.Saver({"other": w} if saver_keys else None).save(
            running, str(folder / "model.ckpt")
        )
        tf.io.write_graph(graph, str(folder), "graph.pbtxt")
        builder = v1.saved_model.Builder(str(folder / "saved"))
        signature = v1.saved_model.predict_signature_def({"features": x}, {"scores": y})
        builder.add_meta_graph_and_variables(running, ["train"], strip_default_attrs=True)
        builder.add_meta_graph(["serve"], {"predict": signature}, strip_default_attrs=True)
        builder.save()
        return running.run(y, {x: X})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"resource": False, "saver_keys": True},
        {"partitioner": v1.fixed_size_partitioner(3)},
        {"partitioner": v1.fixed_size_partitioner(2, axis=1), "resource": False},
    ],
)
def test_tf1_variables_in_every_container(options, tmp_path):
    want = trained(tmp_path, **options)
    for path, chosen, names in (
        ("model.ckpt.meta", {}, ["x:0", "y:0"]),
        ("graph.pbtxt", {"input_checkpoint": tmp_path}, ["x:0", "y:0"]),
        ("graph.pbtxt", {"input_checkpoint": tmp_path / "model.ckpt.index"}, ["x:0", "y:0"]),
        ("saved", {}, ["features", "scores"]),
        ("saved/saved_model.pb", {"saved_model_tags": "train"}, ["x:0", "y:0"]),
    ):
        found, (got,) = converted(tmp_path / path, **chosen)
        assert found == names
        assert_close(got, want)


def test_a_checkpoint_may_be_partitioned_otherwise_than_its_graph(tmp_path):
    for name, count in (("a", 3), ("b", 2)):
        (tmp_path / name).mkdir()
        want = trained(tmp_path / name, partitioner=v1.fixed_size_partitioner(count))
    _, (got,) = converted(tmp_path / "a/model.ckpt.meta", input_checkpoint=tmp_path / "b")
    assert_close(got, want)


def test_a_checkpoint_that_the_user_names_may_be_linked_from_anywhere(tmp_path):
    (folder := tmp_path / "model").mkdir()
    want = trained(folder)
    data = next(folder.glob("*.data-*"))
    data.symlink_to(data.rename(tmp_path / "elsewhere"))
    with pytest.raises(ConversionError, match="outside the model's folder"):
        moconv.convert(folder / "model.ckpt.meta")
    assert_close(converted(folder / "model.ckpt.meta", input_checkpoint=folder)[1][0], want)


def test_a_link_finds_the_checkpoint_beside_its_target(tmp_path):
    for name in ("real", "links"):
        (tmp_path / name).mkdir()
    want = trained(tmp_path / "real")
    for name, target in (("best.meta", "model.ckpt.meta"), ("best.pb", "saved/saved_model.pb")):
        (link := tmp_path / "links" / name).symlink_to(tmp_path / "real" / target)
        assert_close(converted(link)[1][0], want)


class Twins(tf.Module):
    """Two variables of one name, a captured constant, and a function that is called twice."""

    def __init__(self):
        self.a, self.b = (
            tf.Variable(normal(200, 200, seed=seed) / 14, name="w") for seed in (0, 1)
        )
        self.bias = tf.constant(normal(200))

    @tf.function(autograph=False)
    def layer(self, x, w):
        return tf.tanh(x @ w + self.bias)

    def signatures(self):
        def serve(x, unused):
            y = self.layer(self.layer(x, self.a), self.b)
            return {"z": y, "a": tf.cond(y[0, 0] > 0, lambda: x @ self.a, lambda: x @ self.b)}

        specs = tf.TensorSpec([None, 200], name="x"), tf.TensorSpec([], name="unused")
        echo = tf.function(lambda x: {"x": -x}, input_signature=specs[:1], autograph=False)
        return {
            "serving_default": tf.function(serve, input_signature=specs, autograph=False),
            "echo": echo,
        }


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    module, path = Twins(), tmp_path_factory.mktemp("twins")
    tf.saved_model.save(module, path, module.signatures())
    return path


def test_a_tf2_saved_model(twins):
    check_saved(twins, x=X, unused=np.float32(0))
    names, (got,) = converted(twins, signature="echo")
    assert names == ["x", "x_output"]
    assert_close(got, -X)


def test_variables_in_pieces_over_several_files(tmp_path):
    module = Twins()
    sharding = tf.train.experimental.MaxShardSizePolicy(max_shard_size=70_000)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=sharding)
    tf.saved_model.save(module, tmp_path, module.signatures(), options)
    assert len(list(tmp_path.glob("variables/*.data-*"))) > 3
    check_saved(tmp_path, x=X, unused=np.float32(0))


def test_converting_imports_no_tensorflow(twins, tmp_path):
    script = "import sys, moconv; moconv.convert(sys.argv[1]); print('tensorflow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, twins], text=True) == "False\n"


def test_constants_however_they_are_listed():
    def function(x):
        return [
            v1.constant([1, 2], tf.int32, (2, 3)),
            v1.constant(2.5, shape=(100, 100)) * x,
            v1.constant([0.5, -3], tf.float16),
            v1.constant(True, shape=(2,)),
            v1.constant(200, tf.uint8, (3,)),
            v1.constant(1.5, tf.float64),
        ]

    Frozen(function, np.float32(2)).check()


def test_cutting_by_node_or_by_tensor(tmp_path):
    with graph_mode() as graph:
        text = v1.placeholder(tf.string, (), "text")
        x = tf.identity(tf.io.parse_tensor(text, tf.float32), "x")
        tf.math.lgamma(tf.split(x, 2, 1, name="halves")[1])
    tf.io.write_graph(graph, str(tmp_path), "model.pb", as_text=False)
    names, (got,) = converted(tmp_path / "model.pb", input="x[2,200]", output="halves:1")
    assert names == ["x:0", "halves:1"]
    assert_close(got, X[:, 100:])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "# exported by hand\n\n" + text.replace("node {", "node: {"),
    ],
)
def test_text_as_editors_save_it(change, tmp_path):
    model = Frozen(lambda x: tf.nn.relu(x @ normal(200, 3)), X)
    (tmp_path / "model.txt").write_bytes(change(str(model.definition)).encode())
    assert_close(converted(tmp_path / "model.txt")[1][0], run(model.ir, [X])[0])


def test_a_result_that_waits_for_an_assignment_is_refused(tmp_path):
    with graph_mode(v1_control_flow=True) as graph:
        x, count = v1.placeholder(tf.float32, ()), v1.get_variable("count", (), use_resource=False)
        with tf.control_dependencies([tf.group(v1.assign_add(count, 1))]):
            tf.identity(x, "y")
    tf.io.write_graph(graph, str(tmp_path), "model.pbtxt")
    with pytest.raises(ConversionError, match="waits for a variable to change"):
        moconv.convert(tmp_path / "model.pbtxt", output="y")


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-60])


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda path: cut_off(path / "saved_model.pb"), "damaged, cut short"),
        (lambda path: cut_off(path / "variables/variables.index"), r"variables\.index.*cut off"),
        (lambda path: cut_off(next(path.glob("variables/*.data*"))), r"data-00000.*cut off"),
        (lambda path: shutil.rmtree(path / "variables"), r"variables\.index' is missing"),
    ],
)
def test_a_damaged_saved_model(damage, words, twins, tmp_path):
    damage(shutil.copytree(twins, tmp_path / "model"))
    with pytest.raises(ConversionError, match=words):
        moconv.convert(tmp_path / "model")


def test_a_block_that_snappy_has_compressed():
    """As the indexes of TensorFlow's older releases have."""

    def block(key, value, kind):
        content = bytes([0, len(key), len(value)]) + key + value + bytes([0, 0, 0, 0, 1, 0, 0, 0])
        stored = (bytes(cramjam.snappy.compress_raw(content)) if kind else content) + bytes([kind])
        crc = checksums.crc32c(stored)
        return stored + (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")

    data = block(b"key", b"ab" * 50, 1)
    handle = bytes([0, len(data) - 5])
    index = block(b"last", handle, 0)
    footer = (handle + bytes([len(data), len(index) - 5])).ljust(40, b"\0")
    assert read_table(data + index + footer + bytes.fromhex("57fb808b247547db")) == {
        b"key": b"ab" * 50
    }


def flip_a_bit(path, content):
    data = bytearray(path.read_bytes())
    data[data.index(content) + len(content) - 1] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("variables.index", b"_CHECKPOINTABLE"),
        ("variables.data-00000-of-00001", b"VARIABLE_VALUE"),
    ],
)
def test_a_flipped_bit_in_a_checkpoints_keys(file, content, twins, tmp_path):
    flip_a_bit(shutil.copytree(twins, tmp_path / "model") / "variables" / file, content)
    with pytest.raises(ConversionError, match=f"{file}.*does not match its checksum"):
        moconv.convert(tmp_path / "model")


@pytest.mark.parametrize("name", ["filters", "scale", "matrix", "twin", "parts"])
def test_a_flipped_bit_in_any_kind_of_weight(name, tmp_path):
    """One is permuted and scaled, one folded, two are equal and of several pieces, one is split."""
    shapes = {"filters": (3, 3, 64, 400), "scale": (400,), "parts": (400, 2)}
    arrays = {key: normal(*shape, seed=len(key)) for key, shape in shapes.items()}
    arrays["matrix"] = arrays["twin"] = normal(400, 400)
    with graph_mode(), session() as running:
        w = {
            key: v1.get_variable(key, initializer=x) for key, x in arrays.items() if key != "parts"
        }
        halves = v1.fixed_size_partitioner(2)
        parts = v1.get_variable(
            "parts", initializer=tf.constant(arrays["parts"]), partitioner=halves
        )
        x = tf.nn.conv2d(v1.placeholder(tf.float32, [1, 3, 3, 64]), w["filters"], 1, "VALID")
        x = tf.reshape(x * tf.exp(w["scale"]), [1, 400])
        tf.identity(tf.tanh(x @ w["matrix"]) @ w["twin"] @ parts, "y")
        running.run(v1.global_variables_initializer())
        model = v1.train.Saver().save(running, str(tmp_path / "model")) + ".meta"
    output = tmp_path / "ir"
    before = [path.read_bytes() for path in moconv.convert(model, output="y").save(output)]

    data = bytearray((file := tmp_path / "model.data-00000-of-00001").read_bytes())
    end = arrays[name].tobytes()[-64:]
    data[data.rindex(end) if name == "twin" else data.index(end)] ^= 1
    file.write_bytes(data)
    for target, halved in ((output, False), (output, True), (output / "model.onnx", False)):
        with pytest.raises(ConversionError, match=f"'{name}' does not match its checksum"):
            moconv.convert(model, output="y").save(target, compress_to_fp16=halved)
    assert [path.read_bytes() for path in sorted(output.iterdir(), reverse=True)] == before


def test_choices_that_do_not_fit(twins, tmp_path):
    trained(tmp_path)
    with pytest.raises(ConversionError, match=r"'layer/w'.*Give --input-checkpoint"):
        moconv.convert(tmp_path / "graph.pbtxt")
    with pytest.raises(ConversionError, match="has no 'layer/w'"):
        moconv.convert(tmp_path / "graph.pbtxt", input_checkpoint=twins / "variables")
    with pytest.raises(UsageError, match=r"no signature 'ecco'.*\['echo', 'serving_default'\]"):
        moconv.convert(twins, signature="ecco")
    with pytest.raises(UsageError, match=r"\['train', 'serve'\]"):
        moconv.convert(tmp_path / "saved", saved_model_tags="gpu")
    with pytest.raises(UsageError, match="needs the outputs"):
        moconv.convert(twins, detection_output=True)


@given(
    st.sampled_from(["saved_model.pb", "variables/variables.index"]),
    st.floats(0, 1),
    st.integers(0, 255),
)
def test_a_changed_byte_converts_or_is_refused(twins, tmp_path_factory, name, place, byte):
    folder = shutil.copytree(twins, tmp_path_factory.mktemp("changed") / "model")
    content = bytearray((folder / name).read_bytes())
    content[int(place * (len(content) - 1))] = byte
    (folder / name).write_bytes(content)
    result = moconv_command("convert", folder, "-o", folder / "out.xml")
    assert (result.status == 0) == (folder / "out.xml").exists()
