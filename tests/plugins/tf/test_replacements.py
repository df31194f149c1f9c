"""Idioms become the ops that they mean, and near misses stay as they are."""

import numpy as np
import pytest
import tensorflow as tf

import moconv
from moconv.testing import assert_close, normal, read, run
from tests.support.tf_models import Frozen

FILTER = normal(3, 3, 4, 4) / 3
IMAGE = normal(2, 9, 12, 4)
BOTH = pytest.mark.parametrize("dynamic", [(), (0, 1, 2)])


def conv(x, stride=1, padding="SAME"):
    return tf.nn.conv2d(x, FILTER, stride, padding)


def dilations(model):
    by_op = model.model.graph.nodes_by_op
    return [
        node.attributes["dilations"]
        for name in ("Convolution", "GroupConvolution")
        for node in by_op.get(name, ())
    ]


@BOTH
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_dilated_convolutions(dynamic, padding):
    def function(x):
        y = tf.compat.v1.nn.convolution(x, FILTER[:2], padding, dilation_rate=(3, 2))
        return tf.nn.depthwise_conv2d(y, FILTER[..., :1], [1] * 4, padding, dilations=(2, 2))

    model = Frozen(function, IMAGE, dynamic=dynamic).check()
    assert (dilations(model), model.ops["Transpose"], model.ops["Reshape"]) == (
        [(3, 2), (2, 2)],
        2,
        0,
    )
    assert dynamic or not model.ops["Pad"]


@pytest.mark.parametrize("dynamic", [(), (0, 1)])
def test_a_dilated_convolution_in_one_dimension(dynamic):
    def function(x):
        return tf.compat.v1.nn.convolution(x, FILTER[0], "SAME", dilation_rate=(4,))

    assert dilations(Frozen(function, IMAGE[0], dynamic=dynamic).check()) == [(1, 4)]


@pytest.mark.parametrize(
    ("middle", "block", "crops", "expected"),
    [
        (lambda x: conv(x, padding="VALID"), [2, 2], [[3, 0], [0, 1]], (2, 2)),
        (lambda x: conv(x), [2, 2], [[0, 0], [0, 0]], (1, 1)),
        (lambda x: conv(x, 2, "VALID"), [2, 2], [[0, 0], [0, 0]], (1, 1)),
        (lambda x: conv(x, padding="VALID"), [4, 1], [[0, 0], [0, 0]], (1, 1)),
        (
            lambda x: tf.transpose(conv(x, padding="VALID"), [0, 2, 1, 3]),
            [2, 2],
            [[0, 0], [0, 0]],
            (1, 1),
        ),
    ],
    ids=["deep crop", "padded", "strided", "other block", "transposed"],
)
def test_other_uses_of_blocks(middle, block, crops, expected):
    def function(x):
        return tf.batch_to_space(
            middle(tf.space_to_batch(x, [2, 2], [[1, 0], [2, 2]])), block, crops
        )

    assert dilations(Frozen(function, IMAGE).check()) == [expected]


def upsampled(x, block=(2, 3), repeats=6, crop=0, end=lambda y: y[0]):
    copies = tf.tile(tf.expand_dims(tf.transpose(x, [1, 2, 3, 0]), 0), [repeats, 1, 1, 1, 1])
    return tf.transpose(end(tf.batch_to_space(copies, block, [[crop, 0], [0, 0]])), [3, 0, 1, 2])


@BOTH
@pytest.mark.parametrize("end", [lambda y: y[0], lambda y: tf.squeeze(y, 0)])
def test_tiled_upsampling(dynamic, end):
    model = Frozen(lambda x: conv(upsampled(conv(x), end=end)), IMAGE, dynamic=dynamic).check()
    assert [model.ops[name] for name in ("Interpolate", "Tile", "Transpose")] == [1, 0, 2]
    model.check(normal(1, 5, 4, 4), reshape=True)


@pytest.mark.parametrize("change", [{"repeats": 12}, {"crop": 1}])
def test_other_tilings(change):
    assert "Interpolate" not in Frozen(lambda x: upsampled(x, **change), IMAGE).check().ops


def shifted(x, kernel=1, fill=0, before=0):
    y = tf.pad(x, [[0, 0], [before, 1], [0, 1], [0, 0]], constant_values=fill)[:, 1:, 1:, :]
    return tf.nn.avg_pool(y, kernel, 2, "VALID")


@BOTH
@pytest.mark.parametrize("fill", [0, 7])
def test_shifted_pooling(dynamic, fill):
    model = Frozen(lambda x: conv(shifted(conv(x), fill=fill)), IMAGE, dynamic=dynamic).check()
    assert [model.ops[name] for name in ("AvgPool", "Slice", "Transpose")] == [0, 1, 2]
    for sizes in ((4, 7), (1, 2)):
        model.check(normal(1, *sizes, 4), reshape=True)


@pytest.mark.parametrize("change", [{"kernel": 2}, {"before": 2}])
def test_other_pooling_after_a_shift(change):
    assert Frozen(lambda x: shifted(x, **change), IMAGE).check().ops["AvgPool"] == 1


def squeeze_and_excite(x):
    pooled = tf.reshape(tf.reduce_mean(x, [1, 2]), [tf.shape(x)[0], 1, 1, 4])
    return x * tf.sigmoid(conv(pooled))


@BOTH
@pytest.mark.parametrize(
    ("between", "transposes"),
    [
        (lambda x: tf.nn.relu6(x * normal(4) + 1) + conv(x), 2),
        (lambda x: tf.pad(x, [[0, 0], [1, 2], [0, 3], [0, 0]], "REFLECT")[:, 1:, ::2], 2),
        (lambda x: tf.concat(tf.split(x, [1, 3], 3)[::-1], -1), 2),
        (lambda x: x - tf.reduce_max(x, [1, 3], keepdims=True) * tf.nn.softmax(x), 2),
        (lambda x: tf.image.resize(x, tf.shape(x)[1:3] + 3), 2),
        (lambda x: tf.image.resize(x, (7, 13), "nearest"), 2),
        (squeeze_and_excite, 2),
        (lambda x: tf.reshape(x, [-1, 6, 9, 4]), 4),
    ],
)
def test_only_a_reshape_keeps_transposes_between_convolutions(dynamic, between, transposes):
    model = Frozen(lambda x: conv(between(conv(x))), IMAGE, dynamic=dynamic).check()
    assert model.ops["Transpose"] == transposes


def test_resizes_of_one_axis_each_are_one():
    def function(x):
        return tf.image.resize(tf.image.resize(x, (20, 12)), (20, 7))

    assert Frozen(function, IMAGE).check().ops["Interpolate"] == 1


@pytest.mark.parametrize("columns", [4, 5])
def test_detection_output(columns, tmp_path):
    boxes, scores = normal(3, 4, columns), normal(3, 4)
    labels, counts = np.arange(12, dtype=np.float32).reshape(3, 4), np.float32([2, 0, 3])
    names = "detection_boxes", "detection_classes", "detection_scores", "num_detections"
    with tf.Graph().as_default() as graph:
        for name, x in zip(names, (boxes, labels, scores, counts), strict=True):
            tf.identity(tf.compat.v1.placeholder(tf.float32, (None, *x.shape[1:])), name)
    tf.io.write_graph(graph, str(tmp_path), "model.pbtxt")
    model = moconv.convert(tmp_path / "model.pbtxt", detection_output=True)
    (got,) = run(read(model), [boxes, labels, scores, counts])
    valid = [
        [image, labels[image, at], scores[image, at], *boxes[image, at, [-3, -4, -1, -2]]]
        for image, count in enumerate(counts)
        for at in range(int(count))
    ]
    assert_close(got, np.float32([[valid + [[-1, 0, 0, 0, 0, 0, 0]] * 7]]))
