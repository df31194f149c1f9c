"""The integers that stand for one tensor."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv import ConversionError
from moconv.compression import quantized, rounding
from moconv.compression.quantized import Quantized
from moconv.compression.rounding import Rounder, Scheme, Weight
from moconv.graph import FileRange, SourceFile, Tensor, types
from moconv.testing import normal


def quantize(name, source, scheme):
    weight = Weight(name, source, scheme)
    return Quantized(weight, Rounder([weight]))


def restored(weights):
    levels, zero, scale = (x.read() for x in (weights.levels, weights.zero, weights.scale))
    return ((levels.astype(float) - zero) * scale).reshape(weights.weight.source.shape)


def assert_within_half_a_step(array, scheme):
    got = restored(quantize("w", Tensor.of(array), scheme))
    want, errors = (np.moveaxis(x, scheme.axis, -1) for x in (array, abs(got - array)))
    want, errors = (x.reshape(-1, scheme.group).astype(float) for x in (want, errors))
    steps = (want.max(1, initial=0) - want.min(1, initial=0)) / scheme.type.limits[1]
    assert (errors.max(1) <= steps * 0.502).all()


@given(
    st.sampled_from([(64, 33), (33, 64), (3, 32, 5), (32, 1), (1, 32)]),
    st.sampled_from([16, 32]),
    st.sampled_from([types.u4, types.u8]),
    st.sampled_from(["f2", "f4", "f8"]),
    st.floats(-3, 3),
)
def test_each_weight_is_rounded_to_its_nearest_level(shape, group, type, dtype, mean):
    axis = next(at for at, size in enumerate(shape) if size % 32 == 0)
    assert_within_half_a_step((normal(*shape) + mean).astype(dtype), Scheme(axis, group, type))


@pytest.mark.parametrize("scheme", [Scheme(0, 512, types.u8), Scheme(0, 128, types.u4)])
@pytest.mark.parametrize("most_held", [0, 2**23])
def test_a_wide_matrix_in_strips_gives_the_same_bytes(scheme, most_held, monkeypatch):
    def parts():
        weights = quantize("w", Tensor.of(normal(512, 777)), scheme)
        return [b"".join(x.data.pieces()) for x in (weights.levels, weights.scale, weights.zero)]

    whole = parts()
    monkeypatch.setattr(rounding, "_BLOCK", 50_000)
    monkeypatch.setattr(rounding, "_STRIP", 5000)
    monkeypatch.setattr(rounding, "_MOST_HELD", most_held)
    monkeypatch.setattr(quantized, "_MOST_WAITING", 100)
    assert parts() == whole


def test_zeros_constants_and_extreme_sizes_in_whole_rows():
    rows = normal(6, 64) * np.float32([[0], [1e-30], [1e30], [1], [1], [1]])
    rows[3:5] = [[2.5], [-7]]
    assert_within_half_a_step(rows, Scheme(1, 64, types.u8))


def test_zeros_and_constants_in_groups():
    rows = np.repeat(np.float32([[0, 2.5], [-7, 0]]), 32, 1)
    assert_within_half_a_step(rows, Scheme(1, 32, types.u4))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: np.where(x > 2, np.nan, x), "NaN, infinity"),
        (lambda x: np.where(x > 2, -np.inf, x), "NaN, infinity"),
        (lambda x: x * 1e5, "too large for float16 scales. Use --compress-weights int8"),
        (lambda x: x * 1e-7, "too small for float16 scales. Use --compress-weights int8"),
    ],
)
@pytest.mark.parametrize("axis", [0, 1])
def test_what_integers_cannot_hold_is_refused(spoil, message, axis):
    weights = quantize("dense", Tensor.of(spoil(normal(64, 64))), Scheme(axis, 32, types.u4))
    with pytest.raises(ConversionError, match=f"the weights 'dense': .*{message}"):
        weights.levels.read()


@pytest.mark.parametrize("scheme", [Scheme(0, 8192, types.u8), Scheme(1, 32, types.u4)])
def test_memory_does_not_grow_with_the_tensor(scheme, tmp_path):
    with (tmp_path / "zeros").open("wb") as file:
        size = file.truncate(8192 * 8192 * 4)
    source = Tensor(types.f32, (8192, 8192), FileRange(SourceFile(tmp_path / "zeros"), 0, size))
    weights = quantize("w", source, scheme)
    tracemalloc.start()
    written = sum(len(x) for part in (weights.levels, weights.scale) for x in part.data.pieces())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert written == weights.levels.nbytes + weights.scale.nbytes and peak < size / 5


def test_weights_may_be_asked_for_in_any_order():
    weights = [
        Weight(str(x), Tensor.of(normal(64, 64, seed=x)), Scheme(1, 64, types.u8)) for x in range(4)
    ]
    rounder = Rounder(weights)
    for at in (1, 0, 3, 3, 2):
        assert abs(restored(Quantized(weights[at], rounder)) - normal(64, 64, seed=at)).max() < 0.02
