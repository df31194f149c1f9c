"""Ops that scale elements by statistics of their neighbours."""

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.basics import cast, shape_of
from moconv_onnx.output.native import form, native, real, refused


@form(ops.Softmax)
def softmax(x: Value, *, axis: int) -> Value:
    return native("Softmax", real(x), axis=axis)


@form(ops.LogSoftmax)
def log_softmax(x: Value, *, axis: int) -> Value:
    return native("LogSoftmax", real(x), axis=axis)


@form(ops.MVN)
def standardize(x: Value, axes: Value, *, eps: float) -> Value:
    x = cast(x, types.f32) if x.type.bits < 32 else x
    if (source := x.producer) and source.op is ops.Convert and not source.inputs[0].type.is_float:
        x = ops.Reshape(x, shape_of(x))  # or onnxruntime's LayerNorm takes the cast in, and fails
    centred = x - ops.ReduceMean(x, axes, keep_dims=True)
    return centred / ops.Sqrt(ops.ReduceMean(centred**2, axes, keep_dims=True) + eps)


@form(ops.BatchNormInference)
def batch_norm(*operands: Value, epsilon: float) -> Value:
    return native("BatchNormalization", *map(real, operands), epsilon=float(epsilon))


@form(ops.LRN)
def local_response(
    x: Value, axes: Value, *, alpha: float, beta: float, bias: float, size: int
) -> Value:
    if axes.ints("the axes") != (1,):
        return refused(x.type, "ONNX's LRN works only across channels.")
    image = x if x.rank == 4 else ops.Reshape(x, [0, 0, -1, 1], special_zero=True)
    y = native(
        "LRN", real(image), shape=image.shape,
        alpha=float(alpha), beta=float(beta), bias=float(bias), size=size,
    )  # fmt: skip
    return y if x.rank == 4 else ops.Reshape(y, shape_of(x))
