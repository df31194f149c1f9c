"""Sizes, indices and coordinates at open sizes far past 256, in float32 and in bfloat16."""

import numpy as np
import pytest

from moconv.testing import assert_close, normal, run
from tests.support.bfloat16 import check_in_bfloat16, compiled
from tests.support.onnx_models import Fed, by_onnxruntime, convert, node, one_node, parsed

IMAGE, VOLUME = normal(1, 2, 6, 1003), normal(1, 2, 3, 4, 700)
REGIONS = np.float32([[0, 301, 1, 777, 5], [0, 903, 0, 999, 4], [0, 517.9, 2, 553.9, 5]])


def check_before_a_product(proto, feed, oracle=by_onnxruntime):
    """What follows the last matrix product runs in float32 anyway, so this appends one."""
    output = proto.graph.output[0]
    (y,) = oracle(proto, feed)
    proto.graph.node.extend([
        node("Constant", [], ["listed"], value_floats=np.eye(y.shape[1]).ravel().tolist()),
        node("Constant", [], ["square"], value_ints=[y.shape[1]] * 2),
        node("Reshape", ["listed", "square"], ["eye"]),
        node("Transpose", [output.name], ["moved"], perm=[0, *range(2, y.ndim), 1]),
        node("MatMul", ["moved", "eye"], ["product"]),
    ])  # fmt: skip
    output.name = "product"
    output.ClearField("type")
    _, ir = convert(proto)
    want = np.moveaxis(y, 1, -1)
    assert_close(run(ir, feed)[0], want, 1e-3)
    check_in_bfloat16(ir, feed, [want])


def check_operator(*operands, oracle=by_onnxruntime, **attributes):
    check_before_a_product(*one_node(*operands, dynamic=["x0"], **attributes), oracle)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "coordinates", ["half_pixel", "half_pixel_symmetric", "align_corners", "asymmetric"]
)
@pytest.mark.parametrize(
    "amounts", [[np.float32([1, 1, 1, 1.5])], [None, np.int64([1, 2, 6, 777])]], ids=["by", "to"]
)
def test_resize(mode, coordinates, amounts):
    x = IMAGE[..., :1002]
    check_operator(
        "Resize", x, None, *amounts, mode=mode, coordinate_transformation_mode=coordinates
    )


@pytest.mark.parametrize(
    ("amounts", "attributes"),
    [
        ([None, Fed(np.float32([1, 1, 1, 0.777]))], {"mode": "linear"}),
        ([None, None, np.int64([4, 224])], {"mode": "linear", "antialias": 1, "axes": [2, 3]}),
        (
            [None, None, np.int64([99, 777])],
            {"mode": "linear", "keep_aspect_ratio_policy": "not_larger", "axes": [2, 3]},
        ),
        (
            [Fed(np.float32([0, 0, 0, 0.313, 1, 1, 1, 0.871])), None, np.int64([1, 2, 6, 400])],
            {"mode": "linear", "coordinate_transformation_mode": "tf_crop_and_resize"},
        ),
    ],
    ids=["fed scales", "antialias", "aspect ratio", "crop"],
)
def test_rarer_resizes(amounts, attributes):
    check_operator("Resize", IMAGE, *amounts, **attributes)


@pytest.mark.parametrize("x", [IMAGE, VOLUME], ids=["image", "volume"])
@pytest.mark.parametrize("mode", ["linear", "nearest"])
def test_grid_sample(x, mode):
    grid = np.tanh(normal(1, *[5] * (x.ndim - 2), x.ndim - 2))
    check_operator("GridSample", x, Fed(grid), mode=mode)


@pytest.mark.parametrize("kind", [Fed, np.asarray])
def test_roi_align(kind):
    boxes, images = kind(REGIONS[:, 1:]), np.int64([0, 0, 0])
    check_operator("RoiAlign", IMAGE, boxes, images, output_width=7, sampling_ratio=1)


@pytest.mark.parametrize("kind", [Fed, np.asarray])
def test_roi_pooling(kind):
    check_operator("MaxRoiPool", IMAGE, kind(REGIONS), pooled_shape=[1, 30], spatial_scale=0.25)


@pytest.mark.parametrize("x", [IMAGE, IMAGE[:, :, 0]], ids=["image", "row"])
def test_deformable_convolution(x):
    weights, offsets = normal(2, 2, *[1] * (x.ndim - 2)), normal(1, x.ndim - 2, *x.shape[2:])

    def as_image(proto, feed):
        if x.ndim == 4:
            return by_onnxruntime(proto, feed)
        shifts = np.concatenate([offsets * 0, offsets], 1)[:, :, None]
        image = one_node("DeformConv", x[:, :, None], weights[..., None], shifts)
        return [by_onnxruntime(*image)[0][:, :, 0]]

    check_operator("DeformConv", x, weights, Fed(offsets), oracle=as_image)


def test_one_hot_of_floats():
    check_operator("OneHot", np.float32([1, 257, 515, 999]), np.float32(1003), np.float32([0, 1]))


def test_stft():
    check_before_a_product(*one_node("STFT", normal(1, 3001, 1), np.int64(301), normal(401)))


@pytest.mark.parametrize("kind", [Fed, np.asarray])
@pytest.mark.parametrize(
    ("operator", "shape", "attributes"),
    [("MatMulInteger", (8, 5), {}), ("ConvInteger", (4, 2, 3, 3), {"group": 2})],
)
def test_products_of_integers_are_exact(operator, shape, attributes, kind):
    draw = np.random.default_rng(0).integers
    x, weights = draw(0, 256, (1, 4, 8, 8), np.uint8), draw(0, 256, shape, np.uint8)
    proto, feed = one_node(operator, x, kind(weights), np.uint8(3), np.uint8(9), **attributes)
    assert_close(compiled(convert(proto)[1])(feed)[0], by_onnxruntime(proto, feed)[0])


GRAPHS = {
    "sizes scaled in floats": """
        shape = Shape(x)
        real = Cast<to=1>(shape)
        factors = Constant<value_floats=[1.0, 1.0, 1.0, 0.96]>()
        scaled = Mul(real, factors)
        counts = Cast<to=7>(scaled)
        y = Resize<mode="linear">(x, , , counts)""",
    "range of floats": """
        first = Constant<value_float=0.5>()
        step = Constant<value_float=3.0>()
        steps = Range(first, width, step)
        places = Cast<to=7>(steps)
        y = Gather<axis=3>(x, places)""",
    "window": """
        window = HannWindow(count)
        y = Mul(x, window)""",
    "mel filters": """
        bands = Constant<value_int=40>()
        length = Add(count, count)
        rate = Constant<value_int=16000>()
        low = Constant<value_float=20.0>()
        high = Constant<value_float=7000.0>()
        y = MelWeightMatrix(bands, length, rate, low, high)""",
    "affine grid": """
        theta = Constant<value=float[1,2,3] {0.9, 0.0, 0.05, 0.1, 0.8, 0.0}>()
        shape = Shape(x)
        grid = AffineGrid(theta, shape)
        y = GridSample(x, grid)""",
    "in a loop": """
        trips = Constant<value_int=2>()
        y = Loop(trips, , x) <body = step (int64 i, bool go, float[1,2,6,w] before)
            => (bool again, float[1,2,6,w] after) {
            again = Identity(go)
            first = Constant<value_float=0.0>()
            step = Constant<value_float=1.0>()
            steps = Range(first, width, step)
            factor = Constant<value_float=0.7>()
            scaled = Mul(steps, factor)
            places = Cast<to=7>(scaled)
            picked = Gather<axis=3>(before, places)
            weights = Constant<value=float[2,2,1,1] {0, 1, 1, 0}>()
            after = Conv(picked, weights)
        }>""",
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_models_own_arithmetic(name):
    proto = parsed(f"""model (float[1,2,6,w] x) => (float[] y) {{
        widths = Shape<start=3>(x)
        count = Squeeze(widths)
        width = Cast<to=1>(count)
        {GRAPHS[name]}
    }}""")
    check_before_a_product(proto, {"x": IMAGE})
