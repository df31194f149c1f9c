"""Random convolutions, pools and resizes against TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import assume, given
from hypothesis import strategies as st

from moconv.testing import normal
from tests.support.tf_models import Frozen, raw

SMALL = st.integers(1, 3)
DYNAMIC = st.sampled_from([(), (0, 1, 2)])


@st.composite
def geometry(draw, rank=2, paddings=("SAME", "VALID", "EXPLICIT"), dilated=True):
    """The image's sizes, the kernel, and the attributes."""
    kernel, strides = ([draw(st.integers(1, 4)) for _ in range(rank)] for _ in range(2))
    dilations = [draw(SMALL) if dilated and max(strides) == 1 else 1 for _ in range(rank)]
    sizes = [(k - 1) * d + draw(st.integers(1, 7)) for k, d in zip(kernel, dilations, strict=True)]
    attributes = {"strides": [1, *strides, 1], "padding": draw(st.sampled_from(paddings))}
    if dilated:
        attributes["dilations"] = [1, *dilations, 1]
    if attributes["padding"] == "EXPLICIT":
        pads = [draw(st.integers(0, k - 1)) for k in kernel for _ in range(2)]
        attributes["explicit_paddings"] = [0, 0, *pads, 0, 0]
    return sizes, kernel, attributes


@given(geometry(), SMALL, SMALL, SMALL, DYNAMIC)
def test_conv2d(shape, groups, depth, filters, dynamic):
    sizes, kernel, attributes = shape
    weights = normal(*kernel, depth, groups * filters)
    x = normal(2, *sizes, groups * depth)
    Frozen(lambda x: raw.Conv2D(input=x, filter=weights, **attributes), x, dynamic=dynamic).check()


@given(geometry(dilated=False), SMALL, SMALL, DYNAMIC)
def test_depthwise(shape, channels, times, dynamic):
    sizes, kernel, attributes = shape
    attributes["strides"][2] = attributes["strides"][1]
    weights, x = normal(*kernel, channels, times), normal(2, *sizes, channels)
    Frozen(
        lambda x: raw.DepthwiseConv2dNative(input=x, filter=weights, **attributes),
        x,
        dynamic=dynamic,
    ).check()


@given(geometry(3, ("SAME", "VALID"), dilated=False), SMALL, DYNAMIC)
def test_three_dimensions(shape, channels, dynamic):
    sizes, kernel, attributes = shape
    # TensorFlow's own 3-D kernels let SAME padding go negative; with oneDNN it keeps to its manual.
    steps = zip(attributes["strides"][1:], kernel, strict=False)
    assume(attributes["padding"] == "VALID" or all(step <= size + 1 for step, size in steps))
    weights, ksize = normal(*kernel, channels, 2), [1, *kernel, 1]

    def function(x):
        y = raw.Conv3D(input=x, filter=weights, **attributes)
        back = raw.Conv3DBackpropInputV2(
            input_sizes=tf.shape(x), filter=weights, out_backprop=y, **attributes
        )
        pools = (
            pool(input=x, ksize=ksize, **attributes) for pool in (raw.MaxPool3D, raw.AvgPool3D)
        )
        return y, back, *pools

    Frozen(function, normal(2, *sizes, channels), dynamic=dynamic).check()


@given(geometry(dilated=False), SMALL, SMALL, DYNAMIC, st.booleans())
def test_transposed(shape, channels, filters, dynamic, lists_all_sizes):
    sizes, kernel, attributes = shape
    weights = normal(*kernel, channels, filters)

    def function(x):
        y = raw.Conv2D(input=x, filter=weights, **attributes)
        wanted = tf.shape(x) if lists_all_sizes else tf.shape(x)[1:3]
        return raw.Conv2DBackpropInput(
            input_sizes=wanted, filter=weights, out_backprop=y, **attributes
        )

    Frozen(function, normal(2, *sizes, channels), dynamic=dynamic).check()


@given(geometry(dilated=False), SMALL, DYNAMIC, st.booleans())
def test_pools(shape, channels, dynamic, with_batch):
    sizes, kernel, attributes = shape
    attributes["ksize"] = [1, *kernel, 1]

    def function(x):
        if attributes["padding"] == "EXPLICIT":
            return raw.MaxPool(input=x, **attributes)
        found = raw.MaxPoolWithArgmax(input=x, include_batch_in_index=with_batch, **attributes)
        return raw.MaxPool(input=x, **attributes), raw.AvgPool(value=x, **attributes), *found

    Frozen(function, normal(2, *sizes, channels) - 2, dynamic=dynamic).check()


@given(geometry(paddings=("SAME", "VALID")), DYNAMIC)
def test_patches(shape, dynamic):
    sizes, kernel, attributes = shape
    attributes |= {"ksizes": [1, *kernel, 1], "rates": attributes.pop("dilations")}
    Frozen(
        lambda x: raw.ExtractImagePatches(images=x, **attributes),
        normal(2, *sizes, 2),
        dynamic=dynamic,
    ).check()


ALIGNMENTS = st.sampled_from([{}, {"align_corners": True}, {"half_pixel_centers": True}])
SIZES = st.tuples(st.integers(1, 45), st.integers(1, 12))


@pytest.mark.parametrize(
    ("operator", "tolerance"),
    # TensorFlow looks cubic weights up in a table of 1,024 places.
    [("ResizeNearestNeighbor", 0), ("ResizeBilinear", 2e-4), ("ResizeBicubic", 6e-3)],
)
@given(SIZES, SIZES, ALIGNMENTS, DYNAMIC)
def test_resize(operator, tolerance, before, after, alignment, dynamic):
    def function(x):
        return getattr(raw, operator)(images=x, size=after, **alignment)

    Frozen(function, normal(2, *before, 3), dynamic=dynamic).check(tolerance=tolerance)


@given(st.integers(1, 32), st.booleans(), DYNAMIC)
def test_a_whole_factor_is_one_interpolate(factor, half_pixel_centers, dynamic):
    def function(x):
        size = tf.shape(x)[1:3] * [factor, 2]
        return raw.ResizeNearestNeighbor(images=x, size=size, half_pixel_centers=half_pixel_centers)

    model = Frozen(function, normal(1, 300, 3, 2), dynamic=dynamic).check(tolerance=0)
    assert model.ops["Interpolate"] == 1
    if dynamic:  # else TensorFlow has folded the size
        model.check(normal(2, 7, 5, 2))


@given(st.integers(1, 9), SMALL, st.sampled_from(["bilinear", "nearest"]), st.integers(0, 99))
def test_crop_and_resize(height, width, method, seed):
    boxes = np.random.default_rng(seed).uniform(-0.2, 1.2, (12, 4)).astype(np.float32)
    boxes[4:] = boxes[4:].clip(0, 1)  # clipped boxes end on the very edge
    boxes[8:, 2:] = 1

    def function(x, boxes):
        return tf.image.crop_and_resize(x, boxes, [0, 1] * 6, (height, width), method, -3)

    Frozen(function, normal(2, 14, 7, 2), boxes).check()


@pytest.mark.parametrize("dynamic", [(), (0, 2, 3)])
def test_channels_first(dynamic):
    """TensorFlow's CPU kernels have only NHWC, so its side of this transposes."""
    weights, depthwise = normal(3, 2, 4, 4), normal(2, 2, 4, 1)

    def function(x, format):
        def ordered(*spatial):
            return [1, *spatial, 1] if format == "NHWC" else [1, 1, *spatial]

        common = {"data_format": format, "padding": "SAME", "strides": ordered(2, 2)}
        y = tf.nn.bias_add(raw.Conv2D(input=x, filter=weights, **common), normal(4), format)
        y = raw.Conv2DBackpropInput(
            input_sizes=tf.shape(x), filter=weights, out_backprop=y, **common
        )
        y = raw.DepthwiseConv2dNative(input=y, filter=depthwise, **common)
        y = raw.AvgPool(value=y, ksize=ordered(2, 3), **common)
        y = tf.compat.v1.nn.fused_batch_norm(y, normal(4), normal(4), data_format=format)[0]
        return tf.nn.depth_to_space(y, 2, data_format=format)

    x = normal(2, 4, 9, 12)
    want = Frozen(
        lambda x: tf.transpose(function(tf.transpose(x, [0, 2, 3, 1]), "NHWC"), [0, 3, 1, 2]), x
    )
    got = Frozen(lambda x: function(x, "NCHW"), x, dynamic=dynamic)
    got.session = want.session
    assert got.check().ops["Transpose"] == 0
