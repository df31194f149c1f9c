"""Convolution, deconvolution, pooling and Reshape, with seeded random attributes."""

import os
import random
from math import prod

from mxnet import sym

os.environ["MXNET_MKLDNN_ENABLED"] = "0"  # oneDNN refuses a target_shape
x = sym.var("x")


def numbers(rng, count, low, high):
    return tuple(rng.randint(low, high) for _ in range(count))


def window(rng, highest_rank=3):
    rank = rng.randint(1, highest_rank)
    limits = {"kernel": (1, 3), "stride": (1, 3), "pad": (0, 2), "dilate": (1, 2)}
    return rank, {name: numbers(rng, rank, *ends) for name, ends in limits.items()}


def filters(rng):
    groups = rng.randint(1, 3)
    attributes = {
        "num_group": groups,
        "num_filter": groups * rng.randint(1, 3),
        "no_bias": rng.random() < 0.5,
    }
    return groups * rng.randint(1, 3), attributes


def convolution(rng):
    (rank, geometry), (channels, rest) = window(rng), filters(rng)
    return sym.Convolution(x, **geometry, **rest), (2, channels, *numbers(rng, rank, 5, 9))


def deconvolution(rng):
    (rank, geometry), (channels, rest) = window(rng, 2), filters(rng)
    sizes = numbers(rng, rank, 5, 7)
    if max(geometry["stride"]) > 1:  # MXNet's own kernel miscomputes the two together
        geometry["dilate"] = (1,) * rank
    if rng.random() < 0.3:
        axes = zip(sizes, geometry["stride"], geometry["kernel"], geometry["dilate"], strict=True)
        rest["target_shape"] = [
            s * (n - 1) + d * (k - 1) + 1 - rng.randrange(0, 4, 1 + (s == 1)) for n, s, k, d in axes
        ]
    elif rng.random() < 0.6:
        rest["adj"] = tuple(rng.randrange(stride) for stride in geometry["stride"])
    return sym.Deconvolution(x, **geometry, **rest), (2, channels, *sizes)


def pooling(rng):
    rank, geometry = window(rng)
    del geometry["dilate"]
    geometry["pad"] = tuple(rng.randrange(cells) for cells in geometry["kernel"])
    attributes = {
        "pool_type": rng.choice(["max", "avg", "avg", "sum", "lp"]),
        "pooling_convention": rng.choice(["valid", "full"]),
        "count_include_pad": rng.random() < 0.5,
        "global_pool": rng.random() < 0.1,
        "p_value": rng.randint(1, 3),
    }
    if rng.random() < 0.2:
        attributes["layout"] = ["NWC", "NHWC", "NDHWC"][rank - 1]
    elif rank == 1 and attributes["pool_type"] == "max":
        attributes["pooling_convention"], geometry["pad"] = "same", (0, 0, 0)
    y = sym.Pooling(x, **geometry, **attributes)
    y = sym.where(y == y, y, sym.zeros_like(y))  # it averages a window without data to 0 or NaN
    return y, (2, *numbers(rng, rank + 1, 3, 8))


def reshape(rng):
    """Codes are drawn from the front. For `reverse`, they and the shape are then turned around."""
    shape = [rng.choice([2, 4, 6]) for _ in range(rng.randint(1, 4))]
    left, codes, may_infer = list(shape), [], True
    while left:
        kind = rng.choice(["copy", "size", "infer", "rest", "merge", "split"])
        taken = len(left) if kind == "rest" else min(len(left), 1 + (kind == "merge"))
        count, left = prod(left[:taken]), left[taken:]
        if kind == "infer" and may_infer:
            codes, may_infer = [*codes, -1], False
        elif kind == "split":
            codes += [-4, *rng.choice([(2, -1), (-1, 2), (2, count // 2)])]
            may_infer = False  # MXNet would write the size to the wrong place
        else:
            codes += [
                -2 if kind == "rest" else -3 if taken == 2 else 0 if kind == "copy" else count
            ]
    order = rng.choice([1, -1])
    return sym.reshape(x, codes[::order], reverse=order < 0), tuple(shape[::order])


def cases(kind, count):
    draw = {f.__name__: f for f in (convolution, deconvolution, pooling, reshape)}[kind]
    for seed in range(int(count)):
        output, shape = draw(random.Random(seed))
        yield f"{kind}{seed}", [output], {"x": shape}
