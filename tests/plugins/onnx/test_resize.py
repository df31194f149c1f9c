"""Resize and Upsample with random attributes, static and dynamic."""

import copy
from typing import get_args

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import moconv
from moconv.lowerings.sampling import Coordinates
from moconv.testing import normal, reshaped, run
from tests.support.onnx_models import Fed, by_onnxruntime, check, convert, model_of, node, one_node

SCALES = st.sampled_from([0.3, 1 / 3, 0.5, 0.6, 0.7, 0.75, 1, 1.25, 1.3, 1.5, 2, 2.5, 3, 10 / 3, 4])
MODES = st.sampled_from(["nearest", "linear", "cubic"])
DYNAMIC = st.sampled_from([(), ("x0",)])
LENGTHS = st.integers(4, 21)
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def f32(*values):
    return np.array(values, np.float32)


def attributes_for(draw, mode, excluded=()):
    coordinates = draw(st.sampled_from([c for c in get_args(Coordinates) if c not in excluded]))
    attributes = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        # Symmetric coordinates are often whole, and then rounding noise decides floor and ceil.
        roundings = ROUNDINGS[:2] if coordinates == "half_pixel_symmetric" else ROUNDINGS
        return attributes | {"nearest_mode": draw(st.sampled_from(roundings))}
    attributes["antialias"] = draw(st.integers(0, 1))
    if mode == "cubic" or attributes["antialias"]:
        attributes["exclude_outside"] = draw(st.integers(0, 1))
    return attributes | {"cubic_coeff_a": draw(st.sampled_from([-0.75, -0.5]))}


def resize_case(draw, shapes, axes, attributes, dynamic, list_axes):
    """A model that resizes the given axes, and a feed for each shape."""
    rank = len(shapes[0])
    listed = axes if list_axes else range(rank)
    if list_axes:
        attributes["axes"] = list(axes)
    is_crop = attributes["coordinate_transformation_mode"] == "tf_crop_and_resize"
    wrap = draw(st.sampled_from([Fed, np.asarray]))
    roi = scales = sizes = None
    if is_crop:
        attributes["extrapolation_value"] = 7.0
        starts = [draw(st.sampled_from([-0.23, 0, 0.17])) if a in axes else 0 for a in listed]
        ends = [draw(st.sampled_from([0.71, 0.97, 1.19])) if a in axes else 1 for a in listed]
        roi = wrap(f32(*starts, *ends))
    if draw(st.booleans()):
        scales = wrap(f32(*(draw(SCALES) if axis in axes else 1 for axis in listed)))
    else:
        sizes = wrap(
            np.array(
                [
                    draw(st.integers(1 if not list_axes else 4, 30)) if a in axes else shapes[0][a]
                    for a in listed
                ]
            )
        )
        if list_axes:
            attributes["keep_aspect_ratio_policy"] = draw(
                st.sampled_from(["stretch", "not_smaller", "not_larger"])
            )
    if list_axes and attributes.get("keep_aspect_ratio_policy", "stretch") == "stretch":
        # Under the other policies, onnxruntime misreads negative axes.
        attributes["axes"] = [axis - rank * draw(st.integers(0, 1)) for axis in axes]
    proto, feed = one_node(
        "Resize", normal(*shapes[0]), roi, scales, sizes, dynamic=dynamic, **attributes
    )
    return proto, [feed | {"x0": normal(*shape)} for shape in shapes]


@given(
    st.data(),
    MODES,
    st.integers(1, 3),
    DYNAMIC,
    st.booleans(),
)
def test_spatial_resize_agrees_with_onnxruntime(data, mode, rank, dynamic, list_axes):
    rank = 2 if mode == "cubic" else rank
    attributes = attributes_for(
        data.draw, mode, () if mode == "nearest" else ["tf_half_pixel_for_nn"]
    )
    axes = range(2, 2 + rank)
    shapes = [(2, 3, *(data.draw(LENGTHS) for _ in range(rank))) for _ in range(2)]
    proto, feeds = resize_case(data.draw, shapes, axes, attributes, dynamic, list_axes)
    if attributes["coordinate_transformation_mode"] == "tf_crop_and_resize":
        assume(all(resizes_every_axis(proto, feed, axes) for feed in feeds))
    check(proto, *feeds)


def resizes_every_axis(proto, feed, axes):
    """Against ONNX's definition, onnxruntime skips the crop where the size stays."""
    shape = by_onnxruntime(proto, feed)[0].shape
    return all(shape[axis] != feed["x0"].shape[axis] for axis in axes)


@given(st.data(), MODES, st.integers(2, 7), DYNAMIC)
def test_any_two_axes_agree_with_onnxruntime_on_an_image(data, mode, rank, dynamic):
    """onnxruntime resizes only some axes, so it gets the same data with those two moved last."""
    attributes = attributes_for(data.draw, mode, ["tf_half_pixel_for_nn"])
    axes = data.draw(st.lists(st.integers(0, rank - 1), min_size=2, max_size=2, unique=True))
    shape = [data.draw(LENGTHS) if axis in axes else 2 for axis in range(rank)]
    proto, (feed,) = resize_case(data.draw, [shape], axes, attributes, dynamic, list_axes=True)

    on_image = copy.deepcopy(proto)
    next(item for item in on_image.graph.node[0].attribute if item.name == "axes").ints[:] = 2, 3
    moved = np.moveaxis(feed["x0"], axes, (-2, -1))
    (y,) = by_onnxruntime(on_image, feed | {"x0": moved.reshape(1, -1, *moved.shape[-2:])})
    assume(all(np.not_equal(y.shape[2:], moved.shape[-2:])))
    expected = np.moveaxis(y.reshape(moved.shape[:-2] + y.shape[2:]), (-2, -1), axes)
    check(proto, feed, oracle=lambda *_: [expected])


@given(
    st.data(),
    st.sampled_from([7, 9, 10]),
    st.sampled_from(["nearest", "linear"]),
    st.integers(1, 3),
    DYNAMIC,
)
def test_the_forms_before_opset_11(data, opset, mode, rank, dynamic):
    scales = f32(
        1, 1, *(data.draw(SCALES.filter(lambda s: s >= 1 or opset == 10)) for _ in range(rank))
    )
    x, other = (normal(batch, 3, *(data.draw(LENGTHS) for _ in range(rank))) for batch in (1, 2))
    operands, attributes = ([x], {"scales": scales.tolist()}) if opset == 7 else ([x, scales], {})
    operator = "Resize" if opset == 10 else "Upsample"
    proto, feed = one_node(
        operator, *operands, opset=opset, mode=mode, dynamic=dynamic, **attributes
    )
    check(proto, feed, {"x0": other})


@pytest.mark.parametrize(("mode", "newer"), [("nearest", "nearest"), ("bilinear", "linear")])
def test_upsample_of_opset_1_equals_its_successor(mode, newer):
    x = normal(1, 2, 5, 6)
    proto, feed = one_node("Upsample", x, opset=6, mode=mode, height_scale=2.0, width_scale=1.5)
    successor, _ = one_node("Upsample", x, opset=7, mode=newer, scales=[1, 1, 2, 1.5])
    check(proto, feed, oracle=lambda _, feed: by_onnxruntime(successor, feed))


@pytest.mark.parametrize(
    ("shape", "scales", "expected"),
    [
        ((1, 3, 227, 227), (1, 1, 2, 2), "f32[1,3,454,454]"),
        ((1, 1, 1_000_000), (1, 1, 2), "f32[1,1,2000000]"),  # OpenVINO's own rule adds a cell
        ((1, 1, 1003), (1, 1, 0.333), "f32[1,1,333]"),
        ((1, 1, 4, 4), (1, 1, 1, 1.2), "f32[1,1,4,4]"),
    ],
)
def test_sizes_from_scales(shape, scales, expected):
    proto, feed = one_node("Resize", normal(*shape), f32(*scales), opset=10, mode="linear")
    assert check(proto, feed).outputs[0].describe() == expected


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(("axes", "scales"), [([3], [2]), ([2], [1.5]), ([3, 2], [0.5, 2])])
def test_constant_data_which_the_runtime_resizes_as_it_compiles(mode, axes, scales):
    nodes = [
        node("Resize", ["table", "", "scales"], ["t"], mode=mode, axes=axes),
        node("Add", ["t", "x"], ["y"]),
    ]
    feed, constants = {"x": normal(1)}, {"table": normal(1, 2, 4, 5), "scales": f32(*scales)}
    check(model_of(nodes, feed, constants=constants), feed)


def test_integers_resize_by_nearest_neighbour():
    x = np.arange(24, dtype=np.uint8).reshape(1, 2, 3, 4)
    check(*one_node("Resize", x, None, f32(1, 1, 2, 1.5)))


def pytorch_resize(front_of):
    nodes = [
        node("Shape", [front_of], ["shape"]),
        node("Slice", ["shape", "zero", "two"], ["front"]),
        node("Concat", ["front", "spatial"], ["sizes"], axis=0),
        node("Resize", ["x", "", "", "sizes"], ["y"], mode="linear"),
    ]
    feed = {"x": normal(1, 3, 4, 5), "other": normal(1, 3, 2, 2)}
    constants = {"zero": [0], "two": [2], "spatial": [7, 9]}
    return model_of(nodes, feed, constants=constants), feed


def test_pytorchs_idiom_becomes_one_interpolate_that_follows_the_batch():
    proto, feed = pytorch_resize("x")
    model = check(proto, feed, feed | {"x": normal(2, 3, 6, 5)})
    assert [node.op.name for node in model.graph.nodes] == ["Interpolate"]


def test_a_batch_size_from_elsewhere_is_pinned():
    proto, feed = pytorch_resize("other")
    check(proto, feed)
    other = feed | {"x": normal(2, 3, 4, 5)}
    with pytest.raises(RuntimeError, match="VariadicSplit"):
        run(reshaped(convert(proto)[1], other), other)


IMAGE, TWICE = normal(1, 2, 4, 4), f32(1, 1, 2, 2)


@pytest.mark.parametrize(
    ("operator", "operands", "attributes", "complaint"),
    [
        ("Upsample", [], {"opset": 7}, "attribute 'scales' is missing"),
        ("Upsample", [], {"opset": 6, "width_scale": 2.0}, "'height_scale' is missing"),
        ("Upsample", [], {"opset": 9}, "input 'scales' is missing"),
        ("Upsample", [TWICE], {"opset": 9, "mode": "area"}, "'mode' is 'area'"),
        ("Upsample", [TWICE / 4], {"opset": 9}, "at least 1"),
        ("Resize", [], {}, "either scales or sizes"),
        ("Resize", [None, TWICE, [1, 2, 8, 8]], {}, "not both"),
        ("Resize", [None, TWICE[1:]], {}, "scales must be 4 numbers"),
        ("Resize", [None, -TWICE], {}, "above 0"),
        ("Resize", [None, TWICE], {"mode": "area"}, "expected one of 'nearest', 'linear', 'cubic'"),
        ("Resize", [None, TWICE], {"nearest_mode": "up"}, "'nearest_mode' is 'up'"),
        ("Resize", [None, TWICE[2:]], {"axes": [2, -2]}, "twice"),
        ("Resize", [None, TWICE], {"coordinate_transformation_mode": "tf_crop_and_resize"}, "roi"),
    ],
)
def test_malformed_nodes_are_named(operator, operands, attributes, complaint):
    proto, _ = one_node(operator, IMAGE, *operands, **attributes)
    with pytest.raises(
        moconv.ConversionError, match=f"node 'subject' \\({operator}\\).*{complaint}"
    ):
        convert(proto)
