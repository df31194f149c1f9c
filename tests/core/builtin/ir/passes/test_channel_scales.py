"""Scales that join a convolution's weights, against the runtime's result without that."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv import ops
from moconv.builtin.ir.passes.channel_scales import channel_scales
from moconv.graph import Tensor, constant
from moconv.testing import check_pass, graph_of, normal, op_counts, tensor

X, FEED = tensor("x", 2, 4, 5, 5), [normal(2, 4, 5, 5)]
STEPS = {
    "scale": lambda y, seed: y * normal(4, 1, 1, seed=seed),
    "scale first": lambda y, seed: normal(1, 4, 1, 1, seed=seed) * y,
    "one scale": lambda y, seed: y * -1.5,
    "shift": lambda y, seed: y + normal(4, 1, 1, seed=seed),
    "norm": lambda y, seed: ops.BatchNormInference(
        y, *normal(3, 4, seed=seed), normal(4, seed=seed) ** 2, epsilon=0.01
    ),
}


def convolved(is_grouped=False):
    if is_grouped:
        return ops.GroupConvolution(X, normal(2, 2, 2, 2, 2))
    return ops.Convolution(X, normal(4, 4, 2, 2))


@given(st.booleans(), st.lists(st.sampled_from(list(STEPS)), min_size=1, max_size=4))
def test_only_a_shift_is_left(is_grouped, steps):
    y = convolved(is_grouped)
    for seed, step in enumerate(steps):
        y = STEPS[step](y, seed)
    counts = op_counts(check_pass(channel_scales, graph_of([X], y), FEED))
    assert counts.total() == 1 + (len(steps) if set(steps) == {"shift"} else 1)


@pytest.mark.parametrize(
    "build",
    [
        lambda y: y * normal(4),  # along the width, which is 4 too
        lambda y: y * normal(1, 1, 4, 1, 1),
        lambda y: y * np.inf,
        lambda y: y * y,
        lambda y: [y * 2, y],
        lambda y: y * 2 + ops.Convolution(-X, y.producer.inputs[1]) * 3,
    ],
)
def test_what_is_not_a_scale_of_the_weights_stays(build):
    graph = graph_of([X], build(convolved()))
    assert channel_scales.apply(graph) is graph


@pytest.mark.parametrize("shape", [(3, 100_001), (70_001, 3), (5, 1)])
def test_a_run_may_span_pieces(shape):
    weights, factors = normal(*shape), normal(shape[0])
    turned = Tensor.of(weights.T).permuted((1, 0))
    for stored in (Tensor.of(weights), turned):
        got = constant(stored.scaled(factors)).array("the weights")
        np.testing.assert_array_equal(got, weights * factors[:, None])
