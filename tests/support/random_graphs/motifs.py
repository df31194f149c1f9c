"""What a program is drawn from. Each motif adds an operator, or a few that often go together."""

from math import prod

from tests.support.random_graphs.draft import broadcast, need, per_sizing
from tests.support.random_graphs.program import BOOLEAN, FLOAT, INTEGER, fixed, fixed_size

MOTIFS = {}
"""Each with its share of the draws."""
ACTIVATIONS = (
    "relu", "relu", "relu6", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "tanh", "softplus",
    "abs", "neg", "sin",
)  # fmt: skip
CHANNELS = (1, 2, 3, 4, 6, 8, 16, 17)
IMAGES = (3, 4, 5)
ANY_RANK = range(6)


def motif(share):
    def register(function):
        MOTIFS[function] = share
        return function

    return register


def _replaced(x, axis, *dims):
    return [*x.dims[:axis], *dims, *x.dims[axis + 1 :]]


def _vector_along(draft, x, axis, **distribution):
    need(size := fixed_size(x.dims[axis]))
    leading = [1] * axis if draft.chance(0.5) else []
    return draft.weights(*leading, size, *[1] * (x.rank - axis - 1), **distribution)


def _partner(draft, x):
    """An operand that broadcasts with x: another value, a vector of weights, or a number."""
    if draft.chance(0.6):
        return draft.pick(x.type, ranks=ANY_RANK, where=lambda y: y is not x and broadcast(x, y))
    if x.rank and draft.chance(0.7):
        return _vector_along(draft, x, draft.axis(x, fixed_size), type=x.type)
    return draft.number(draft.choice((0.5, -2.0, 3.0) if x.type == FLOAT else (1, -2, 3)), x.type)


def _as_layer(draft, x, axis):
    """What runtimes fuse with a convolution or a product."""
    if x.rank and draft.chance(0.6):
        x = draft.add("add", x, _vector_along(draft, x, axis))
    if draft.chance(0.5):
        draft.add(draft.choice(ACTIVATIONS), x)


# Windows


def _window(draft, x, kernels, may_dilate=False):
    """Its options and its result's spatial dims. A padded window is odd, so frameworks agree."""
    kernel, stride = draft.choice(kernels), draft.choice((1, 1, 2, 2, 3))
    dilation = 2 if may_dilate and stride == 1 and draft.chance(0.25) else 1
    padded = kernel % 2 == 1 and draft.chance(0.7)
    extent = 1 if padded else (kernel - 1) * dilation + 1
    spatial = [per_sizing(lambda n: (n - extent) // stride + 1, x) for x in draft.spatial_dims(x)]
    options = {"kernel": (kernel,) * len(spatial), "stride": stride, "padded": padded}
    return options | ({"dilation": dilation} if may_dilate else {}), spatial


@motif(8)
def convolution(draft):
    x = draft.pick(FLOAT, ranks=IMAGES)
    window, spatial = _window(draft, x, (1, 1, 2, 3, 3, 5), may_dilate=True)
    channels, filters, groups = draft.channels(x), draft.choice(CHANNELS), 1
    if x.rank == 4 and draft.chance(0.35):
        groups = draft.choice([n for n in (2, channels) if channels % n == 0])
        filters = groups * draft.choice((1, 1, 2))
    each = (channels // groups, *window["kernel"])
    weights = draft.weights(filters, *each, scale=round(prod(each) ** -0.5, 2))
    dims = draft.image_dims(x.dims[0], filters, spatial)
    y = draft.add("convolution", x, weights, dims=dims, groups=groups, **window)
    _as_layer(draft, y, draft.channel_axis(y))


@motif(1)
def transposed_convolution(draft):
    x, filters = draft.pick(FLOAT, ranks=[4]), draft.choice(CHANNELS)
    stride, kernel = draft.choice(((1, 3), (2, 2), (2, 3), (2, 4)))
    weights = draft.weights(draft.channels(x), filters, kernel, kernel, scale=0.3)
    spatial = [per_sizing(lambda n: (n - 1) * stride + kernel, x) for x in draft.spatial_dims(x)]
    dims = draft.image_dims(x.dims[0], filters, spatial)
    y = draft.add("transposed_convolution", x, weights, dims=dims, stride=stride)
    _as_layer(draft, y, draft.channel_axis(y))


@motif(3)
def pooling(draft):
    x = draft.pick(FLOAT, ranks=IMAGES)
    window, spatial = _window(draft, x, (2, 3))
    need(all(min(dim) >= window["kernel"][0] for dim in draft.spatial_dims(x)))
    dims = draft.image_dims(x.dims[0], draft.channels(x), spatial)
    draft.add(draft.choice(("max_pool", "average_pool")), x, dims=dims, **window)


@motif(3)
def resize(draft):
    """By a factor, to fixed sizes, or to those of another image, as a feature pyramid does."""
    x, mode = draft.pick(FLOAT, ranks=[4]), draft.choice(("nearest", "linear", "aligned"))
    others, options = [], {}
    if draft.chance(0.4):
        others = [draft.pick(FLOAT, ranks=[4], where=lambda y: y.dims != x.dims)]
        spatial = draft.spatial_dims(others[0])
    elif draft.chance(0.7):
        options["factor"] = factor = draft.choice((2, 2, 3, 0.5, 1.5))
        spatial = [per_sizing(lambda n: int(n * factor), dim) for dim in draft.spatial_dims(x)]
    else:
        options["sizes"] = draft.randint(2, 12), draft.choice((5, 8, 224))
        spatial = list(map(fixed, options["sizes"]))
    dims = draft.image_dims(x.dims[0], draft.channels(x), spatial)
    draft.add("resize", x, *others, dims=dims, mode=mode, **options)


@motif(1)
def depth_to_space(draft):
    x = draft.pick(FLOAT, ranks=[4])
    need(draft.channels(x) % 4 == 0)
    spatial = [per_sizing(lambda n: 2 * n, dim) for dim in draft.spatial_dims(x)]
    draft.add(
        "depth_to_space", x, dims=draft.image_dims(x.dims[0], draft.channels(x) // 4, spatial)
    )


# Products and norms


@motif(4)
def dense(draft):
    x = draft.pick(FLOAT, ranks=range(2, 6), where=lambda x: fixed_size(x.dims[-1]))
    width, columns = x.dims[-1][0], [draft.choice(CHANNELS)] if draft.chance(0.85) else []
    weights = draft.weights(width, *columns, scale=round(width**-0.5, 3))
    y = draft.add("matmul", x, weights, dims=[*x.dims[:-1], *map(fixed, columns)])
    _as_layer(draft, y, y.rank - 1 if draft.chance(0.7) else draft.axis(y, fixed_size))


@motif(2)
def attention(draft):
    query = draft.pick(FLOAT, ranks=(2, 3, 4))
    *batch, rows, width = query.dims
    key = draft.pick(
        FLOAT, ranks=[query.rank], where=lambda y: [*y.dims[:-2], y.dims[-1]] == [*batch, width]
    )
    order = (*range(len(batch)), query.rank - 1, query.rank - 2)
    turned = draft.add("transpose", key, dims=[key.dims[at] for at in order], order=order)
    scores = draft.add("matmul", query, turned, dims=[*batch, rows, key.dims[-2]])
    if draft.chance(0.7):
        scores = draft.add("mul", scores, draft.number(0.125))
        shares = draft.add("softmax", scores, axis=query.rank - 1)
        draft.add("matmul", shares, key, dims=query.dims)


@motif(2)
def batch_norm(draft):
    x = draft.pick(FLOAT, ranks=range(2, 6))
    scale, shift, mean = (draft.weights(draft.channels(x)) for _ in range(3))
    variance = draft.weights(draft.channels(x), mean=1, scale=0.1)
    draft.add("batch_norm", x, scale, shift, mean, variance, dims=x.dims)


@motif(2)
def layer_norm(draft):
    x = draft.pick(FLOAT, where=lambda x: (fixed_size(x.dims[-1]) or 0) > 2)
    draft.add("layer_norm", x, *(draft.weights(x.dims[-1][0]) for _ in range(2)))


@motif(1)
def instance_norm(draft):
    x = draft.pick(FLOAT, ranks=IMAGES)
    need(min(per_sizing(lambda *sizes: prod(sizes), *draft.spatial_dims(x))) > 2)
    draft.add(
        "instance_norm", x, *(draft.weights(draft.channels(x)) for _ in range(2)), dims=x.dims
    )


@motif(2)
def along_an_axis(draft):
    x = draft.pick(FLOAT)
    draft.add(draft.choice(("softmax", "softmax", "log_softmax", "cumsum")), x, axis=draft.axis(x))


@motif(4)
def reduction(draft):
    x, keep = draft.pick(FLOAT, INTEGER), draft.chance(0.6)
    axes = tuple(sorted({draft.axis(x) for _ in range(draft.randint(1, 2))}))
    kind = draft.choice(("sum", "max", "min") + (("mean", "mean") if x.type == FLOAT else ()))
    dims = [
        fixed(1) if at in axes else dim for at, dim in enumerate(x.dims) if keep or at not in axes
    ]
    y = draft.add(kind, x, dims=dims, axes=axes, keep=keep)
    if keep and x.type == FLOAT and draft.chance(0.5):
        draft.add("mul", x, draft.add("sigmoid", y))


# Elementwise operators


@motif(5)
def activation(draft):
    draft.add(draft.choice(ACTIVATIONS), draft.pick(FLOAT))


@motif(1)
def prelu_by_hand(draft):
    x, zero = draft.pick(FLOAT), draft.number(0.0)
    slope = _vector_along(draft, x, draft.axis(x, fixed_size))
    if draft.chance(0.5):
        negative = draft.add("minimum", x, zero)
    else:
        negative = draft.add("neg", draft.add("relu", draft.add("neg", x)))
    draft.add("add", draft.add("relu", x), draft.add("mul", negative, slope))


@motif(8)
def arithmetic(draft):
    x = draft.pick(FLOAT)
    kind = draft.choice(("add", "add", "sub", "mul", "mul", "maximum", "minimum"))
    draft.add(kind, *draft.sample([x, _partner(draft, x)], 2))


@motif(1)
def division(draft):
    x = draft.pick(FLOAT)
    divisor = draft.add("add", draft.add("abs", _partner(draft, x)), draft.number(1.0))
    draft.add("div", x, draft.add("sqrt", divisor) if draft.chance(0.5) else divisor)


@motif(3)
def comparison(draft):
    x = draft.pick(FLOAT, INTEGER)
    kind = draft.choice(("greater", "less_equal") + (("equal",) if x.type == INTEGER else ()))
    mask = draft.add(kind, x, _partner(draft, x), type=BOOLEAN)
    if draft.chance(0.3):
        other = draft.pick(BOOLEAN, where=lambda y: y is not mask and broadcast(mask, y))
        mask = draft.add("and", draft.add("not", mask), other)
    if draft.chance(0.8):
        y = draft.pick(FLOAT, INTEGER, where=lambda y: broadcast(mask, y))
        draft.add("where", mask, y, _partner(draft, y), type=y.type)


# Integers and sizes


@motif(2)
def cast(draft):
    x = draft.pick(ranks=ANY_RANK)
    if x.type == FLOAT:
        x = draft.add("mul", draft.add("tanh", x), draft.number(7.5))
    type = draft.choice([type for type in (FLOAT, INTEGER) if type != x.type])
    draft.add("cast", x, type=type, to=type)


@motif(3)
def integer_arithmetic(draft):
    x = draft.pick(INTEGER, ranks=ANY_RANK)
    if draft.chance(0.5):
        draft.add(draft.choice(("add", "sub", "maximum", "minimum")), x, _partner(draft, x))
    else:
        number = draft.number(draft.choice((2, 3, -3, 7)), INTEGER)
        draft.add(draft.choice(("mul", "floor_divide", "mod")), x, number)


@motif(1)
def argmax(draft):
    x = draft.pick(FLOAT)
    axis = draft.axis(x)
    draft.add("argmax", x, type=INTEGER, dims=_replaced(x, axis), axis=axis)


def _size(draft, x, axis):
    return draft.add("size", x, type=INTEGER, dims=(), axis=axis)


@motif(1)
def divided_by_a_size(draft):
    x = draft.pick(FLOAT)
    draft.add("div", x, draft.add("cast", _size(draft, x, draft.axis(x)), type=FLOAT, to=FLOAT))


@motif(2)
def positions(draft):
    """Indices that follow from a size: to gather by, or to mask with."""
    x = draft.pick(FLOAT, INTEGER)
    axis = draft.axis(x, lambda dim: not fixed_size(dim))
    size, places = (
        _size(draft, x, axis),
        draft.add("positions", x, type=INTEGER, dims=[x.dims[axis]], axis=axis),
    )
    if draft.chance(0.5):
        indices = draft.add("mod", draft.add("mul", places, draft.number(3, INTEGER)), size)
        draft.add("gather", x, indices, dims=x.dims, axis=axis)
        return
    for at in range(1, x.rank - axis):
        places = draft.add("unsqueeze", places, dims=[*places.dims, fixed(1)], axis=at)
    half = draft.add("floor_divide", size, draft.number(2, INTEGER))
    mask = draft.add("greater", places, half, type=BOOLEAN)
    draft.add("where", mask, x, draft.number(0, x.type), type=x.type)


# Movement


@motif(4)
def transpose(draft):
    x = draft.pick(ranks=range(2, 6))
    last = x.rank - 1
    usual = (0, *range(2, x.rank), 1), (0, last, *range(1, last))
    order = draft.choice((*usual, tuple(draft.sample(range(x.rank), x.rank))))
    draft.add("transpose", x, dims=[x.dims[axis] for axis in order], order=order)


@motif(4)
def reshape(draft):
    """In the target, a tuple stands for the product of those axes' sizes."""
    x = draft.pick()
    axis, target = draft.axis(x), [(at,) for at in range(x.rank)]
    if draft.chance(0.6):
        need(axis + 1 < x.rank)
        merged = range(axis, draft.randint(axis + 2, x.rank))
        target[merged.start : merged.stop] = [-1 if draft.chance(0.5) else tuple(merged)]
        size = per_sizing(lambda *sizes: prod(sizes), *(x.dims[at] for at in merged))
        dims = [*x.dims[:axis], size, *x.dims[merged.stop :]]
    else:
        size, parts = fixed_size(x.dims[axis]), draft.choice((2, 2, 3, 4))
        need(size and size % parts == 0)
        target[axis : axis + 1] = parts, size // parts
        dims = _replaced(x, axis, fixed(parts), fixed(size // parts))
    draft.add("reshape", x, dims=dims, target=tuple(target))


@motif(2)
def squeeze_or_unsqueeze(draft):
    x = draft.pick()
    if fixed(1) in x.dims and draft.chance(0.7):
        axis = draft.axis(x, lambda dim: dim == fixed(1))
        draft.add("squeeze", x, dims=_replaced(x, axis), axis=axis)
    else:
        axis = draft.randint(0, x.rank)
        draft.add("unsqueeze", x, dims=[*x.dims[:axis], fixed(1), *x.dims[axis:]], axis=axis)


@motif(4)
def slice_(draft):
    x = draft.pick()
    axis = draft.axis(x, lambda dim: min(dim) > 2)
    start, stop = draft.choice(((0, None), (1, None), (0, -1), (1, -1), (0, 2), (-2, None), (1, 2)))
    step = draft.choice((1, 1, 2, 3)) if (start, stop) != (0, None) else 2
    size = per_sizing(lambda n: len(range(n)[start:stop:step]), x.dims[axis])
    return draft.add(
        "slice", x, dims=_replaced(x, axis, size), axis=axis, start=start, stop=stop, step=step
    )


@motif(1)
def flip(draft):
    x = draft.pick()
    draft.add("flip", x, axis=draft.axis(x))


@motif(1)
def halves(draft):
    x = draft.pick(FLOAT)
    axis = draft.axis(x, lambda dim: fixed_size(dim) and dim[0] % 2 == 0)
    dims = _replaced(x, axis, fixed(x.dims[axis][0] // 2))
    value, gate = (draft.add("half", x, dims=dims, axis=axis, index=at) for at in (0, 1))
    draft.add("mul", value, draft.add("sigmoid", gate))


@motif(4)
def concat(draft):
    x = draft.pick()
    axis = draft.axis(x)

    def fits(y):
        return _replaced(y, axis) == _replaced(x, axis)

    others = [draft.pick(x.type, ranks=[x.rank], where=fits) for _ in range(draft.randint(1, 2))]
    parts = draft.sample([x, *others], len(others) + 1)
    size = per_sizing(lambda *sizes: sum(sizes), *(y.dims[axis] for y in parts))
    draft.add("concat", *parts, dims=_replaced(x, axis, size), axis=axis)


@motif(2)
def gather(draft):
    x, shape = draft.pick(), draft.choice(((), (1,), (3,), (2, 2)))
    axis = draft.axis(x)

    def drawn(shape):
        return (
            [drawn(shape[1:]) for _ in range(shape[0])]
            if shape
            else draft.randrange(min(x.dims[axis]))
        )

    indices = draft.weights(*shape, type=INTEGER, value=drawn(shape))
    draft.add("gather", x, indices, dims=_replaced(x, axis, *indices.dims), axis=axis)


@motif(1)
def embedding(draft):
    ids = draft.add("mod", draft.pick(INTEGER), draft.number(11, INTEGER))
    table = draft.weights(11, draft.choice(CHANNELS))
    draft.add("gather", table, ids, dims=[*ids.dims, table.dims[1]], axis=0)


@motif(2)
def tile(draft):
    x = draft.pick(FLOAT, INTEGER)
    repeats = tuple(draft.choice((1, 1, 1, 2, 3)) for _ in x.dims)
    dims = [per_sizing(int.__mul__, dim, fixed(n)) for dim, n in zip(x.dims, repeats, strict=True)]
    draft.add("tile", x, dims=dims, repeats=repeats)


@motif(1)
def expand(draft):
    x = draft.pick(FLOAT, INTEGER, ranks=ANY_RANK, where=lambda x: fixed(1) in x.dims or not x.rank)
    like = draft.pick(where=lambda y: y.dims != x.dims and broadcast(x, y) == list(y.dims))
    draft.add("expand", x, like)


@motif(2)
def pad(draft):
    x = draft.pick(FLOAT, INTEGER)
    axis, before, after = draft.axis(x), draft.randint(0, 2), draft.randint(0, 2)
    reflects = x.rank > 1 and min(x.dims[axis]) > 2 and draft.chance(0.4)
    pads = tuple((before, after) if at == axis else (0, 0) for at in range(x.rank))
    dims = _replaced(x, axis, per_sizing(lambda n: before + n + after, x.dims[axis]))
    draft.add("pad", x, dims=dims, pads=pads, mode="reflect" if reflects else "constant")


def write(draft):
    """Changes a value in place, often through a slice. Only some frameworks can."""
    x = slice_(draft) if draft.chance(0.5) else draft.pick(FLOAT)
    need(x.type == FLOAT)
    y = _partner(draft, x)
    need(broadcast(x, y) == list(x.dims))
    draft.add("write", x, y, type=None, how=draft.choice(("add", "mul", "copy", "clamp_min")))
