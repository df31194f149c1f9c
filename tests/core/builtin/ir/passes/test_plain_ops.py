"""Ops as any plugin may build them, against onnxruntime on the ONNX output, which needs no cure."""

import pytest

from moconv import ops
from moconv.graph import constant, types
from moconv.lowerings.basics import arange, cast, size
from moconv.testing import assert_close, model_of, normal, read, run, tensor
from tests.support.onnx_output import in_onnxruntime


def interpolated(x, amounts, axes, mode="nearest", **attributes):
    by = "scales" if isinstance(amounts[0], float) else "sizes"
    return ops.Interpolate(x, amounts, axes, mode=mode, shape_calculation_mode=by, **attributes)


def pooled(x, dilation):
    window = {"strides": (2, 3), "dilations": (dilation, dilation), "auto_pad": "same_lower"}
    return ops.MaxPool(x, kernel=(2, 3), **window)


def coarse(x):
    y = ops.FakeQuantize(x, 0.0, 1.0, 0.0, 1.0, levels=255)
    weights = ops.FakeQuantize(normal(2, 2, 1, 1), -2.0, 2.0, -2.0, 2.0, levels=255)
    return ops.Convolution(y, weights)


def spaced(x):
    steps = arange(size(x, 3), types.f32)
    return [cast(places, types.i64) for places in (steps * 0.7 * 10, (steps + 3) * 0.7)]


CASES = {
    "ir.nearest-ties": lambda x: interpolated(
        x, [63], [3], coordinate_transformation_mode="align_corners"
    ),
    "ir.linear-axes": lambda x: (
        ops.ReduceSum(x, [0, 1, 2, 3])
        + interpolated(constant(normal(1, 2, 3, 4)), [7], [3], "linear_onnx")
    ),
    "ir.scaled-sizes": lambda x: interpolated(x, [0.4999995], [3], "linear_onnx"),
    "ir.same-pooling": lambda x: [pooled(x, 2)[0], pooled(x, 1)[1]],
    "ir.gather-elements": lambda x: ops.GatherElements(x, [[[[-1, 0], [5, -9]]]], axis=3),
    "ir.short-signals": lambda x: ops.RDFT(x, [2], [8]),
    "ir.odd-levels": coarse,
    "ir.stepwise-indices": spaced,
}


@pytest.mark.parametrize("name", CASES)
def test_the_ir_gives_what_onnx_gives(name, tmp_path):
    x, feed = tensor("x", 1, 2, None, None), {"x": normal(1, 2, 5, 1998)}
    model = model_of([x], CASES[name](x))
    wanted = in_onnxruntime(model, tmp_path)(feed)
    for got, want in zip(run(read(model), feed), wanted, strict=True):
        assert_close(got, want)
