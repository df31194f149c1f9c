"""Convolutions and pools with random attributes, static and dynamic, against onnxruntime."""

from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from onnx import helper

import moconv
from moconv.testing import assert_close, normal
from tests.support.onnx_models import Fed, by_onnxruntime, check, convert, one_node

DYNAMIC = st.sampled_from([(), ("x0",)])
AUTO_PADS = st.sampled_from(["NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])


def numbers(draw, count, low, high):
    return draw(st.lists(st.integers(low, high), min_size=count, max_size=count))


def geometry(draw, rank, auto_pads=AUTO_PADS):
    """Attributes, and two sets of spatial sizes that the window fits in."""
    kernel, dilations = numbers(draw, rank, 1, 3), numbers(draw, rank, 1, 2)
    attributes = {"kernel_shape": kernel, "strides": numbers(draw, rank, 1, 3)}
    if (auto_pad := draw(auto_pads)) == "NOTSET":
        attributes["pads"] = numbers(draw, 2 * rank, 0, 2)
    else:
        attributes["auto_pad"] = auto_pad
    extents = np.array([(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)])
    sizes = [(extents + numbers(draw, rank, 0, 4)).tolist() for _ in range(2)]
    return attributes | {"dilations": dilations}, *sizes


@given(st.data(), st.integers(1, 4), st.integers(1, 3), DYNAMIC, st.booleans(), st.booleans())
def test_conv(data, rank, group, dynamic, has_bias, fed_weights):
    attributes, sizes, other_sizes = geometry(data.draw, rank)
    depth, filters = numbers(data.draw, 2, 1, 2)
    weights = normal(group * filters, depth, *attributes["kernel_shape"])
    proto, feed = one_node(
        "Conv", normal(2, group * depth, *sizes), Fed(weights) if fed_weights else weights,
        normal(group * filters) if has_bias else None, group=group, dynamic=dynamic, **attributes,
    )  # fmt: skip
    # onnxruntime has no dilated convolution with SAME padding.
    is_missing = "SAME" in attributes.get("auto_pad", "") and max(attributes["dilations"]) > 1
    oracle = by_explicit_pads if is_missing else by_onnxruntime
    check(proto, feed, feed | {"x0": normal(1, group * depth, *other_sizes)}, oracle=oracle)


def by_explicit_pads(proto, feed):
    proto = type(proto).FromString(proto.SerializeToString())
    stored = proto.graph.node[0].attribute
    given = {item.name: helper.get_attribute_value(item) for item in stored}
    axes = zip(
        feed["x0"].shape[2:],
        given["kernel_shape"],
        given["strides"],
        given["dilations"],
        strict=True,
    )
    totals = [max((-(-n // s) - 1) * s + (k - 1) * d + 1 - n, 0) for n, k, s, d in axes]
    halves = [total // 2 for total in totals], [total - total // 2 for total in totals]
    begin, end = halves if given["auto_pad"] == b"SAME_UPPER" else halves[::-1]
    next(item for item in stored if item.name == "auto_pad").s = b"NOTSET"
    stored.append(helper.make_attribute("pads", begin + end))
    return by_onnxruntime(proto, feed)


@given(st.data(), st.integers(1, 4), st.integers(1, 3), DYNAMIC, st.booleans(), st.booleans())
def test_conv_transpose(data, rank, group, dynamic, has_shape, fed_weights):
    attributes, sizes, other_sizes = geometry(data.draw, rank)
    depth, filters = numbers(data.draw, 2, 1, 2)
    kernel, strides, dilations = (
        attributes[key] for key in ("kernel_shape", "strides", "dilations")
    )
    extra = [data.draw(st.integers(0, stride - 1)) for stride in strides]
    axes = list(zip(kernel, strides, dilations, extra, strict=True))

    def unpadded(sizes):
        return [
            (n - 1) * s + (k - 1) * d + 1 + e for n, (k, s, d, e) in zip(sizes, axes, strict=True)
        ]

    if has_shape:
        attributes.pop("pads", None)
        cuts = [data.draw(st.integers(e + 1 - s, 3)) for _, s, _, e in axes]
        attributes["output_shape"] = [
            max(n - cut, 1) for n, cut in zip(unpadded(sizes), cuts, strict=True)
        ]
        other_sizes = [n + 1 for n in sizes]
    pads = np.reshape(attributes.get("pads", [0] * 2 * rank), (2, rank)).sum(0)
    assume(all(pads < unpadded(sizes)) and all(pads < unpadded(other_sizes)))
    weights = normal(group * depth, filters, *kernel)
    proto, feed = one_node(
        "ConvTranspose", normal(2, group * depth, *sizes), Fed(weights) if fed_weights else weights,
        normal(group * filters), group=group, output_padding=extra, dynamic=dynamic, **attributes,
    )  # fmt: skip
    other = feed | {"x0": normal(1, group * depth, *other_sizes)}
    check(proto, feed, other)


def deform_conv_case(draw, rank, group, offset_group, has_mask, dynamic):
    attributes, *all_sizes = geometry(draw, rank, st.just("NOTSET"))
    kernel, pads = attributes["kernel_shape"], np.reshape(attributes["pads"], (2, rank)).sum(0)
    extents = (np.array(kernel) - 1) * attributes["dilations"] + 1
    channels, taps = group * offset_group * draw(st.integers(1, 2)), offset_group * prod(kernel)
    feeds = []
    for batch, sizes in enumerate(all_sizes, 1):
        positions = (sizes + pads - extents) // attributes["strides"] + 1
        offsets = 2 * normal(batch, taps * rank, *positions)
        feeds.append({"x0": normal(batch, channels, *sizes), "x2": offsets})
        feeds[-1] |= {"x4": normal(batch, taps, *positions, seed=1)} if has_mask else {}
    first, weights = feeds[0], normal(2 * group, channels // group, *kernel)
    proto, _ = one_node(
        "DeformConv", first["x0"], weights, Fed(first["x2"]), normal(2 * group),
        Fed(first["x4"]) if has_mask else None, group=group, offset_group=offset_group,
        dynamic=tuple(first) if dynamic else (), **attributes,
    )  # fmt: skip
    return proto, feeds, attributes, weights


@given(st.data(), st.integers(1, 2), st.integers(1, 2), st.booleans(), st.booleans())
def test_deform_conv_of_images(data, group, offset_group, has_mask, dynamic):
    proto, feeds, *_ = deform_conv_case(data.draw, 2, group, offset_group, has_mask, dynamic)
    check(proto, *feeds)


@given(
    st.data(),
    st.sampled_from([1, 3]),
    st.integers(1, 2),
    st.integers(1, 2),
    st.booleans(),
    st.booleans(),
)
def test_deform_conv_of_other_ranks(data, rank, group, offset_group, has_mask, dynamic):
    """No runtime has these, so the oracle is the definition, which the next test ties to one."""
    proto, feeds, attributes, weights = deform_conv_case(
        data.draw, rank, group, offset_group, has_mask, dynamic
    )
    check(proto, *feeds, oracle=lambda _, feed: [by_definition(feed, weights, group, **attributes)])


@given(st.data(), st.integers(1, 2), st.integers(1, 2))
def test_the_definition_of_deform_conv_is_onnxruntimes(data, group, offset_group):
    proto, (feed, _), attributes, weights = deform_conv_case(
        data.draw, 2, group, offset_group, True, False
    )
    assert_close(by_definition(feed, weights, group, **attributes), by_onnxruntime(proto, feed)[0])


def by_definition(feed, weights, group, kernel_shape, strides, dilations, pads):
    x, rank = feed["x0"], len(kernel_shape)
    (batch, channels, *sizes), positions = x.shape, feed["x2"].shape[2:]
    offsets = feed["x2"].reshape(batch, -1, prod(kernel_shape), rank, prod(positions))
    mask = feed["x4"].reshape(offsets[:, :, :, 0].shape) if "x4" in feed else 1
    starts = np.indices(positions).reshape(rank, -1).T * strides - pads[:rank]
    taps = np.indices(kernel_shape).reshape(rank, -1).T * dilations
    points = np.moveaxis(offsets, 3, 4) + starts + taps[:, None]
    columns = 0
    for corner in product((0, 1), repeat=rank):
        cells = np.floor(points).astype(int) + corner
        share = (1 - abs(points - cells)).prod(-1) * ((cells >= 0) & (cells < sizes)).all(-1) * mask
        flat = np.ravel_multi_index(np.moveaxis(cells, -1, 0), sizes, mode="clip")
        flat, share = (np.repeat(a, channels // a.shape[1], 1) for a in (flat, share))
        columns += np.take_along_axis(x.reshape(batch, channels, 1, -1), flat, 3) * share
    y = weights.reshape(group, 2, -1) @ columns.reshape(batch, group, -1, prod(positions))
    y = y.reshape(batch, 2 * group, -1) + normal(2 * group)[:, None]
    return y.reshape(batch, -1, *positions).astype(np.float32)


@given(st.data(), st.integers(1, 3), st.sampled_from([None, 0, 1]), st.integers(0, 1), DYNAMIC)
def test_pools(data, rank, count_include_pad, ceil_mode, dynamic):
    attributes, sizes, other_sizes = geometry(data.draw, rank)
    kernel = attributes["kernel_shape"]
    if "pads" in attributes:
        attributes["pads"] = np.minimum(attributes["pads"], np.array(kernel * 2) - 1).tolist()
    else:  # onnxruntime's pools fail on longer strides, and pad as if nothing were dilated
        strides = np.minimum(attributes["strides"], kernel).tolist()
        attributes |= {"strides": strides, "dilations": [1] * rank}
    if count_include_pad is not None:
        attributes["count_include_pad"] = count_include_pad
    proto, feed = one_node(
        "MaxPool" if count_include_pad is None else "AveragePool", normal(2, 3, *sizes),
        outputs=data.draw(st.integers(1, 2)) if count_include_pad is None else 1,
        ceil_mode=ceil_mode, dynamic=dynamic, **attributes,
    )  # fmt: skip
    check(proto, feed, {"x0": normal(1, 3, *other_sizes)})


IMAGE, FILTERS = normal(1, 2, 5, 5), normal(2, 2, 3, 3)


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose", "DeformConv"])
@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"pads": [1, 1, 1]}, "pads must be 4 numbers"),
        ({"pads": [1, -1, 1, 1]}, "at least 0"),
        ({"strides": [0, 1]}, "strides must be 2 numbers of at least 1"),
        ({"dilations": [1]}, "dilations must be 2 numbers"),
        ({"kernel_shape": [2, 2]}, "kernel_shape"),
        ({"group": 0}, "groups"),
        ({"group": 3}, "groups"),
        ({"auto_pad": "SOME"}, "auto_pad"),
        ({"strides": "two"}, "strides"),
        ({"padding_mode": "reflect"}, "'padding_mode' is not supported"),
    ],
)
def test_malformed_convolutions_name_the_node(operator, attributes, complaint):
    offsets = [normal(1, 18, 3, 3)] if operator == "DeformConv" else []
    proto, _ = one_node(operator, IMAGE, FILTERS, *offsets, **attributes)
    with pytest.raises(
        moconv.ConversionError, match=f"node 'subject' \\({operator}\\).*{complaint}"
    ):
        convert(proto)


def test_a_window_larger_than_the_image_names_the_node():
    proto, _ = one_node("Conv", normal(1, 3, 1, 1), normal(64, 3, 3, 3))
    with pytest.raises(
        moconv.ConversionError, match=r"'subject' \(Conv\): a window of 3 does not fit"
    ):
        convert(proto)
