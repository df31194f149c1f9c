"""Programs as TensorFlow graphs, with the channels last."""

from functools import partial
from math import prod

import numpy as np
import tensorflow as tf

from tests.support.random_graphs.program import BOOLEAN, FLOAT, INTEGER
from tests.support.random_graphs.spellings import sliced
from tests.support.tf_models import graph_mode, session, v1

CHANNELS_LAST = True
tf.get_logger().setLevel("ERROR")
_TYPES = {FLOAT: tf.float32, INTEGER: tf.int32, BOOLEAN: tf.bool}


def _narrowed(array):
    return array.astype(np.int32) if array.dtype == np.int64 else array


def _filters(weights):
    """A constant with the two kinds of channels last, in reverse."""
    array = tf.get_static_value(weights)
    return array.transpose(*range(2, array.ndim), 1, 0)


def _padding(padded):
    return "SAME" if padded else "VALID"


def convolution(x, weights, kernel, stride, padded, dilation, groups):
    filters = _filters(weights)
    if groups > 1 and filters.shape[-2] == 1:
        filters, strides = filters.reshape(*kernel, groups, -1), [1, stride, stride, 1]
        return tf.nn.depthwise_conv2d(x, filters, strides, _padding(padded), None, [dilation] * 2)
    if dilation > 1:  # through SpaceToBatchND
        return v1.nn.convolution(x, filters, _padding(padded), None, [dilation] * len(kernel))
    return tf.nn.convolution(x, filters, stride, _padding(padded))


def transposed_convolution(x, weights, stride):
    filters, shape = _filters(weights), tf.shape(x)
    sizes = [(shape[axis] - 1) * stride + filters.shape[0] for axis in (1, 2)]
    return tf.nn.conv2d_transpose(x, filters, [shape[0], *sizes, filters.shape[2]], stride, "VALID")


def pool(function):
    return lambda x, kernel, stride, padded: function(x, kernel, stride, _padding(padded))


def resize(x, like=None, *, mode, factor=None, sizes=None):
    if like is not None:
        sizes = tf.shape(like)[1:3]
    elif isinstance(factor, int):
        sizes = tf.shape(x)[1:3] * factor
    elif factor:
        sizes = tf.cast(tf.cast(tf.shape(x)[1:3], tf.float32) * factor, tf.int32)
    if mode == "aligned":
        return v1.image.resize_bilinear(x, sizes, align_corners=True)
    return tf.image.resize(x, sizes, "nearest" if mode == "nearest" else "bilinear")


def batch_norm(x, scale, shift, mean, variance):
    if x.shape.rank == 4:
        return v1.nn.fused_batch_norm(x, scale, shift, mean, variance, is_training=False)[0]
    return tf.nn.batch_normalization(x, mean, variance, shift, scale, 1e-3)


def _normalized(x, scale, shift, axes):
    mean, variance = tf.nn.moments(x, list(axes), keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, shift, scale, 1e-3)


def add(x, y):
    is_bias = x.shape.rank > 1 and y.shape.rank == 1 and (x.shape[-1] or 0) == y.shape[0]
    return tf.nn.bias_add(x, y) if is_bias and x.dtype == tf.float32 else x + y


def reshape(x, target):
    def size(axis):
        return x.shape[axis] or tf.shape(x)[axis]

    return tf.reshape(x, [n if isinstance(n, int) else prod(map(size, n)) for n in target])


def reduction(function):
    return lambda x, axes, keep: function(x, axes, keep)


OPERATORS = {
    **{
        name: getattr(tf.nn, name)
        for name in (
            "elu", "gelu", "leaky_relu", "log_softmax", "relu", "relu6", "silu", "softmax",
            "softplus",
        )
    },
    **{
        name: getattr(tf, name)
        for name in (
            "abs", "cumsum", "equal", "greater", "less_equal", "maximum", "minimum", "sigmoid",
            "sin", "sqrt", "squeeze", "tanh", "where",
        )
    },
    "constant": lambda array: tf.constant(_narrowed(array)),
    "add": add, "sub": tf.subtract, "mul": tf.multiply, "div": tf.divide, "neg": tf.negative,
    "floor_divide": tf.math.floordiv, "mod": tf.math.floormod,
    "and": tf.logical_and, "not": tf.logical_not,
    "cast": lambda x, to: tf.cast(x, _TYPES[to]),
    "convolution": convolution, "transposed_convolution": transposed_convolution,
    "max_pool": pool(tf.nn.max_pool), "average_pool": pool(tf.nn.avg_pool), "resize": resize,
    "depth_to_space": lambda x: tf.nn.depth_to_space(x, 2),
    "matmul": lambda x, y: tf.matmul(x, y) if y.shape.rank > 1 else tf.linalg.matvec(x, y),
    "batch_norm": batch_norm,
    "layer_norm": partial(_normalized, axes=[-1]),
    "instance_norm": lambda x, *weights: _normalized(x, *weights, range(1, x.shape.rank - 1)),
    "argmax": lambda x, axis: tf.argmax(x, axis, tf.int32),
    "sum": reduction(tf.reduce_sum), "mean": reduction(tf.reduce_mean),
    "max": reduction(tf.reduce_max), "min": reduction(tf.reduce_min),
    "size": lambda x, axis: tf.shape(x)[axis],
    "positions": lambda x, axis: tf.range(tf.shape(x)[axis]),
    "transpose": lambda x, order: tf.transpose(x, order),
    "reshape": reshape, "unsqueeze": tf.expand_dims,
    "gather": lambda x, indices, axis: tf.gather(x, indices, axis=axis),
    "pad": lambda x, pads, mode: tf.pad(x, pads, mode),
    "slice": sliced,
    "flip": lambda x, axis: tf.reverse(x, [axis]),
    "half": lambda x, axis, index: tf.split(x, 2, axis)[index],
    "concat": lambda *parts, axis: tf.concat(parts, axis),
    "tile": lambda x, repeats: tf.tile(x, repeats),
    "expand": lambda x, like: tf.broadcast_to(x, tf.shape(like)),
}  # fmt: skip


def feed(program, sizing):
    return list(map(_narrowed, program.feed(sizing)))


def _as_documented(x, weights, kernel, padded, **options):
    """A kernel of 1 needs no padding. Without oneDNN, TensorFlow shifts it in 3-D if it strides."""
    return convolution(x, weights, kernel, padded=padded and kernel != (1, 1, 1), **options)


def _built(program, operators):
    with graph_mode() as graph:
        inputs = [v1.placeholder(_TYPES[x.type], x.open_shape(), x.name) for x in program.inputs]
        results = program.interpret(operators, inputs)
        return graph, inputs, [tf.identity(y, f"y{at}") for at, y in enumerate(results)]


def evaluate(program, feeds):
    graph, inputs, outputs = _built(program, OPERATORS | {"convolution": _as_documented})
    with graph.as_default(), session() as running:
        results = [running.run(outputs, dict(zip(inputs, x, strict=True))) for x in feeds]
    return [list(map(np.asarray, arrays)) for arrays in results]


def save(program, folder):
    graph, _, outputs = _built(program, OPERATORS)
    (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return folder / "model.pb", {"output": [y.name for y in outputs]}


def accepts(path, arrays):
    return True
