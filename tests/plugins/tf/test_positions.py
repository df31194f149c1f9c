"""Sizes, indices and coordinates at open sizes far past 256, in float32 and in bfloat16."""

import numpy as np
import pytest
import tensorflow as tf

from moconv.testing import normal
from tests.support.bfloat16 import check_in_bfloat16
from tests.support.tf_models import Frozen, raw

IMAGE = normal(1, 6, 1003, 2)
BOXES = np.float32([[0, 0.313, 1, 0.871], [0.2, 0.9, 0.7, 1.01], [0, 0.001, 0.9, 0.5]])


def width(x):
    return tf.cast(tf.shape(x)[2], tf.float32)


def resized(operator, **alignment):
    return lambda x, _: operator(images=x, size=[5, 777], **alignment)


CASES = {
    f"{operator.__name__} {alignment}": resized(operator, **{alignment: is_set})
    for operator in (raw.ResizeNearestNeighbor, raw.ResizeBilinear)
    for alignment, is_set in [("align_corners", True), ("half_pixel_centers", True)]
} | {
    "bicubic": lambda x, _: tf.image.resize(x, [6, 2006], "bicubic"),
    "to a scaled size": lambda x, _: tf.image.resize(x, [6, tf.cast(width(x) * 0.96, tf.int32)]),
    "aspect ratio": lambda x, _: tf.image.resize(x, [99, 777], preserve_aspect_ratio=True),
    "central crop": lambda x, _: tf.image.central_crop(x, 0.7),
    "crop": lambda x, boxes: tf.image.crop_and_resize(x, boxes, [0, 0, 0], [3, 300]),
    "nearest crop": lambda x, boxes: tf.image.crop_and_resize(
        x, boxes, [0] * 3, [3, 30], "nearest"
    ),
    "linspace": lambda x, _: tf.gather(
        x, tf.cast(tf.linspace(0.5, width(x) - 0.5, 4), tf.int32), axis=2
    ),
    "sinusoids": lambda x, _: x + tf.sin(tf.range(width(x)) * 0.37)[:, None],
}


@pytest.mark.parametrize("name", CASES)
def test_before_a_convolution(name):
    """What follows the last convolution runs in float32 anyway."""

    def function(x, boxes):
        return tf.nn.conv2d(CASES[name](x, boxes), np.eye(2, dtype="f")[None, None], 1, "SAME")

    frozen = Frozen(function, IMAGE, BOXES, dynamic=[2]).check(tolerance=1e-3)
    feed = {"x0:0": IMAGE, "x1:0": BOXES}
    taken = {port.name: feed[port.name] for port in frozen.model.inputs}
    check_in_bfloat16(frozen.ir, taken, frozen.session.run(frozen.outputs, feed))
