"""One small model in each kind of file, for the tests that every frontend has to pass."""

import json
import shutil
import struct
from pathlib import Path
from typing import NamedTuple

import onnx

from moconv.testing import normal
from tests.support import kaldi
from tests.support.onnx_models import model_of, node

SHAPE = (1, 3, 6, 5)
CAFFE_FIXTURES = Path(__file__).parents[1] / "plugins" / "caffe" / "fixtures"


class Sample(NamedTuple):
    """Each has a Tanh between two layers with weights."""

    model: Path
    companion: Path | None = None
    arguments: tuple[str, ...] = ()

    def moved(self, folder):
        companion = self.companion and folder / self.companion.relative_to(self.model.parent)
        return Sample(folder / self.model.name, companion, self.arguments)

    @property
    def file(self):
        """The one that holds the graph."""
        return self.model / "saved_model.pb" if self.model.is_dir() else self.model


def write_onnx(folder, **saving):
    nodes = [
        node("Conv", ["x", "filters"], ["a"], name="conv", pads=[1] * 4),
        node("Tanh", ["a"], ["b"], name="squash"),
        node("MaxPool", ["b"], ["c"], name="pool", kernel_shape=[2, 2]),
        node("Flatten", ["c"], ["d"], name="flat"),
        node("Gemm", ["d", "matrix"], ["y"], name="dense"),
    ]
    constants = {"filters": normal(4, 3, 3, 3) / 4, "matrix": normal(80, 7)}
    model = model_of(nodes, {"x": normal(*SHAPE)}, constants=constants)
    onnx.save(model, folder / "net.onnx", **saving)
    return Sample(folder / "net.onnx")


def write_onnx_external(folder):
    sample = write_onnx(folder, save_as_external_data=True, location="net.data", size_threshold=0)
    return sample._replace(companion=folder / "net.data")


def _tf_network(x, variable):
    import tensorflow as tf

    x = tf.tanh(tf.nn.conv2d(x, variable(normal(3, 3, 5, 4) / 4), 1, "SAME"), "squash")
    return tf.matmul(tf.reshape(x, [-1, 72]), variable(normal(72, 7)), name="y")


def write_tf_graph(folder, as_text=False):
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        _tf_network(tf.compat.v1.placeholder("float32", SHAPE, "x"), tf.constant)
    name = "net.pbtxt" if as_text else "net.pb"
    return Sample(Path(tf.io.write_graph(graph, str(folder), name, as_text)))


def write_tf_text(folder):
    return write_tf_graph(folder, as_text=True)


def write_tf_saved_model(folder):
    import tensorflow as tf

    module = tf.Module()
    by_shape = {x.shape: tf.Variable(x) for x in (normal(3, 3, 5, 4) / 4, normal(72, 7))}
    module.weights = list(by_shape.values())
    serve = tf.function(lambda x: {"y": _tf_network(x, lambda array: by_shape[array.shape])})
    signature = serve.get_concrete_function(tf.TensorSpec(SHAPE, name="x"))
    tf.saved_model.save(
        module, folder / "saved", {"serving_default": signature, "other": signature}
    )
    (folder / "saved" / "fingerprint.pb").unlink(missing_ok=True)
    return Sample(folder / "saved", folder / "saved/variables/variables.data-00000-of-00001")


def write_kaldi_text(folder):
    def affine(rows, columns):
        weights = kaldi.as_text(normal(rows, columns) / 2), kaldi.as_text(normal(rows))
        return f"<AffineTransform> {rows} {columns}\n{weights[0]}\n{weights[1]}\n"

    text = f"<Nnet>\n<Splice> 6 3\n[ -1 1 ]\n{affine(4, 6)}<Tanh> 4 4\n{affine(7, 4)}</Nnet>\n"
    (folder / "final.nnet").write_text(text)
    return Sample(folder / "final.nnet")


def write_kaldi_binary(folder):
    config = """input-node name=input dim=3
        component name=a type=AffineComponent input-dim=6 output-dim=4
        component name=t type=TanhComponent dim=4
        component name=b type=AffineComponent input-dim=11 output-dim=7
        component-node name=a component=a input=Append(input, Offset(input, 2))
        component-node name=squash component=t input=a
        component-node name=b component=b input=Append(squash, IfDefined(Offset(b, -1)))
        output-node name=output input=b"""
    return Sample(kaldi.nnet3(folder, config))


def write_mxnet(folder):
    def layer(op, name, *inputs, **attrs):
        return {"op": op, "name": name, "attrs": attrs, "inputs": [[x, 0, 0] for x in inputs]}

    weights = {"conv_weight": normal(4, 3, 3, 3) / 4, "dense_weight": normal(7, 48)}
    nodes = [
        *(layer("null", name) for name in ("x", *weights)),
        layer("Convolution", "conv", 0, 1, kernel="(3, 3)", num_filter="4", no_bias="True"),
        layer("Activation", "squash", 3, act_type="tanh"),
        layer("FullyConnected", "dense", 4, 2, num_hidden="7", no_bias="True"),
    ]
    symbol = {"nodes": nodes, "arg_nodes": [0, 1, 2], "heads": [[5, 0, 0]]}
    symbol["attrs"] = {"mxnet_version": ["int", 10901]}
    (folder / "net-symbol.json").write_text(json.dumps(symbol, indent=1))
    data = struct.pack("<3Q", 0x112, 0, len(weights))
    for x in weights.values():
        data += (
            struct.pack(f"<Iii{x.ndim}q3i", 0xF993FAC9, 0, x.ndim, *x.shape, 1, 0, 0) + x.tobytes()
        )
    data += struct.pack("<Q", len(weights))
    for name in weights:
        data += struct.pack("<Q", len(name) + 4) + f"arg:{name}".encode()
    (folder / "net-0000.params").write_bytes(data)
    return Sample(folder / "net-symbol.json", folder / "net-0000.params", ("--input", "x[1,3,6,5]"))


def write_torch(folder):
    import torch
    from torch import nn

    torch.manual_seed(0)
    module = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(48, 7))
    torch.export.save(torch.export.export(module, (torch.zeros(SHAPE),)), folder / "net.pt2")
    return Sample(folder / "net.pt2")


def write_caffe(folder):
    for suffix in (".prototxt", ".caffemodel"):
        shutil.copy(CAFFE_FIXTURES / f"sample{suffix}", folder / f"net{suffix}")
    return Sample(folder / "net.prototxt", folder / "net.caffemodel")


WRITERS = {
    name.removeprefix("write_"): writer
    for name, writer in list(globals().items())
    if name.startswith("write_") and (name != "write_kaldi_binary" or kaldi.program("nnet3-init"))
}
