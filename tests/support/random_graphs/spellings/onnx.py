"""Programs as ONNX graphs, which onnxruntime evaluates without optimizing them."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tests.support.onnx_models import by_onnxruntime
from tests.support.random_graphs.program import BOOLEAN, FLOAT, INTEGER, Program

CHANNELS_LAST = False
_TYPES = {FLOAT: TensorProto.FLOAT, INTEGER: TensorProto.INT64, BOOLEAN: TensorProto.BOOL}
_END = 2**63 - 1


class Term(NamedTuple):
    """A node's output. An operand is a term, an input's name, or anything that makes an array."""

    operator: str
    operands: tuple
    attributes: dict
    outputs: int = 1
    index: int = 0


def op(operator, *operands, **attributes):
    return Term(operator, operands, attributes)


def _window(kernel, stride, padded, dilation=1):
    rank, pad = len(kernel), kernel[0] // 2 * dilation if padded else 0
    return {"kernel_shape": kernel, "strides": [stride] * rank, "pads": [pad] * 2 * rank}


def convolution(x, weights, groups, **window):
    dilations = [window["dilation"]] * len(window["kernel"])
    return op("Conv", x, weights, group=groups, dilations=dilations, **_window(**window))


def resize(x, like=None, *, mode, factor=None, sizes=None):
    options = {"mode": "linear"}
    if mode != "linear":
        options["coordinate_transformation_mode"] = "align_corners"
    if mode == "nearest":
        options = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    if factor:
        return op("Resize", x, "", np.float32([1, 1, factor, factor]), **options)
    spatial = sizes if like is None else op("Shape", like, start=2)
    return op("Resize", x, "", "", op("Concat", op("Shape", x, end=2), spatial, axis=0), **options)


def size(x, axis):
    return op("Gather", op("Shape", x), axis)


def reshape(x, target):
    def entry(n):
        if isinstance(n, int):
            return [n]
        return op("Unsqueeze", reduce(partial(op, "Mul"), (size(x, axis) for axis in n)), [0])

    return op("Reshape", x, op("Concat", *map(entry, target), axis=0))


def slice_(x, axis, start, stop, step):
    return op("Slice", x, [start], [_END if stop is None else stop], [axis], [step])


def reduction(operator):
    return lambda x, axes, keep: op(operator, x, axes, keepdims=keep)


_PLAIN = {
    "abs": "Abs", "add": "Add", "and": "And", "batch_norm": "BatchNormalization",
    "concat": "Concat", "div": "Div", "elu": "Elu", "equal": "Equal", "gather": "Gather",
    "gelu": "Gelu", "greater": "Greater", "leaky_relu": "LeakyRelu", "less_equal": "LessOrEqual",
    "log_softmax": "LogSoftmax", "matmul": "MatMul", "maximum": "Max", "minimum": "Min",
    "mod": "Mod", "mul": "Mul", "neg": "Neg", "not": "Not", "relu": "Relu", "sigmoid": "Sigmoid",
    "sin": "Sin", "softmax": "Softmax", "softplus": "Softplus", "sqrt": "Sqrt", "sub": "Sub",
    "tanh": "Tanh", "where": "Where",
}  # fmt: skip
OPERATORS = {
    **{kind: partial(op, operator) for kind, operator in _PLAIN.items()},
    "constant": lambda array: array,
    "relu6": lambda x: op("Clip", x, np.float32(0), np.float32(6)),
    "silu": lambda x: op("Mul", x, op("Sigmoid", x)),
    "floor_divide": lambda x, y: op("Div", op("Sub", x, op("Mod", x, y)), y),
    "cast": lambda x, to: op("Cast", x, to=_TYPES[to]),
    "convolution": convolution,
    "transposed_convolution": lambda x, y, stride: op("ConvTranspose", x, y, strides=[stride] * 2),
    "max_pool": lambda x, **window: op("MaxPool", x, **_window(**window)),
    "average_pool": lambda x, **window: op("AveragePool", x, **_window(**window)),
    "depth_to_space": partial(op, "DepthToSpace", blocksize=2),
    "layer_norm": partial(op, "LayerNormalization", epsilon=1e-3),
    "instance_norm": partial(op, "InstanceNormalization", epsilon=1e-3),
    "cumsum": lambda x, axis: op("CumSum", x, axis),
    "argmax": partial(op, "ArgMax", keepdims=0),
    "sum": reduction("ReduceSum"), "mean": reduction("ReduceMean"),
    "max": reduction("ReduceMax"), "min": reduction("ReduceMin"),
    "resize": resize, "size": size, "reshape": reshape, "slice": slice_,
    "positions": lambda x, axis: op("Range", 0, size(x, axis), 1),
    "transpose": lambda x, order: op("Transpose", x, perm=order),
    "squeeze": lambda x, axis: op("Squeeze", x, [axis]),
    "unsqueeze": lambda x, axis: op("Unsqueeze", x, [axis]),
    "pad": lambda x, pads, mode: op("Pad", x, np.transpose(pads).ravel(), mode=mode),
    "flip": lambda x, axis: slice_(x, axis, -1, -_END, -1),
    "half": lambda x, axis, index: Term("Split", (x,), {"axis": axis, "num_outputs": 2}, 2, index),
    "tile": lambda x, repeats: op("Tile", x, repeats),
    "expand": lambda x, like: op("Expand", x, op("Shape", like)),
}  # fmt: skip


def _model(program):
    nodes, constants, names = [], [], {}

    def name(term):
        if isinstance(term, str):
            return term
        if not isinstance(term, Term):
            constants.append(numpy_helper.from_array(np.asarray(term), f"c{len(constants)}"))
            return constants[-1].name
        if id(term) not in names:
            operands = list(map(name, term.operands))
            outputs = [f"n{len(nodes)}_{at}" for at in range(term.outputs)]
            nodes.append(helper.make_node(term.operator, operands, outputs, **term.attributes))
            names[id(term)] = outputs[term.index]
        return names[id(term)]

    results = program.interpret(OPERATORS, [x.name for x in program.inputs])
    results = [op("Identity", y) for y in results]
    outputs = [helper.make_empty_tensor_value_info(name(y)) for y in results]
    inputs = [
        helper.make_tensor_value_info(x.name, _TYPES[x.type], x.open_shape())
        for x in program.inputs
    ]
    graph = helper.make_graph(nodes, "random", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


feed = Program.feed


def evaluate(program, feeds):
    model, names = _model(program), [x.name for x in program.inputs]
    return [by_onnxruntime(model, dict(zip(names, arrays, strict=True))) for arrays in feeds]


def save(program, folder):
    onnx.save(_model(program), folder / "model.onnx")
    return folder / "model.onnx", {}


def accepts(path, arrays):
    return True
