"""The standard ops, with OpenVINO's names and semantics. Call one to build a node."""

from moconv.graph import Declaration
from moconv.ops.assertions import Require
from moconv.ops.control import If, Loop
from moconv.ops.elementwise import (
    Abs,
    Acos,
    Acosh,
    Add,
    Asin,
    Asinh,
    Atan,
    Atanh,
    BitwiseAnd,
    BitwiseLeftShift,
    BitwiseNot,
    BitwiseOr,
    BitwiseRightShift,
    BitwiseXor,
    Ceiling,
    Clamp,
    Convert,
    Cos,
    Cosh,
    Divide,
    Elu,
    Equal,
    Erf,
    Exp,
    FakeQuantize,
    Floor,
    FloorMod,
    Gelu,
    Greater,
    GreaterEqual,
    HSwish,
    IsInf,
    IsNaN,
    Less,
    LessEqual,
    Log,
    LogicalAnd,
    LogicalNot,
    LogicalOr,
    LogicalXor,
    Maximum,
    Minimum,
    Mish,
    Mod,
    Multiply,
    Negative,
    Power,
    PReLU,
    ReLU,
    Round,
    Select,
    Sigmoid,
    Sign,
    Sin,
    Sinh,
    SoftPlus,
    SoftSign,
    Sqrt,
    Subtract,
    Tan,
    Tanh,
)
from moconv.ops.fourier import DFT, IDFT, IRDFT, RDFT
from moconv.ops.generators import RandomUniform, Range
from moconv.ops.indexing import (
    Gather,
    GatherElements,
    GatherND,
    NonZero,
    ScatterElementsUpdate,
    ScatterNDUpdate,
    TopK,
    Unique,
)
from moconv.ops.linear import Einsum, MatMul, ScaledDotProductAttention
from moconv.ops.movement import (
    END,
    Broadcast,
    Concat,
    DepthToSpace,
    Pad,
    Slice,
    SpaceToDepth,
    Split,
    Tile,
    Transpose,
    VariadicSplit,
)
from moconv.ops.normalization import LRN, MVN, BatchNormInference, LogSoftmax, Softmax
from moconv.ops.quantization import Dequantize, Quantize
from moconv.ops.recurrent import GRUSequence, LSTMSequence, RNNSequence
from moconv.ops.reductions import (
    CumSum,
    ReduceL1,
    ReduceL2,
    ReduceLogicalAnd,
    ReduceLogicalOr,
    ReduceMax,
    ReduceMean,
    ReduceMin,
    ReduceProd,
    ReduceSum,
)
from moconv.ops.shaping import Reshape, ShapeOf, Squeeze, Unsqueeze
from moconv.ops.vision import (
    DetectionOutput,
    GridSample,
    Interpolate,
    NonMaxSuppression,
    ROIAlign,
    ROIPooling,
)
from moconv.ops.windows import (
    AvgPool,
    Convolution,
    ConvolutionBackpropData,
    DeformableConvolution,
    GroupConvolution,
    GroupConvolutionBackpropData,
    MaxPool,
)

__all__ = [
    "CONVOLUTIONS",
    "DFT", "END", "IDFT", "IRDFT", "LRN", "MVN", "RDFT", "REDUCTIONS", "STANDARD", "Abs", "Acos",
    "Acosh", "Add",
    "Asin", "Asinh", "Atan", "Atanh", "AvgPool", "BatchNormInference", "BitwiseAnd",
    "BitwiseLeftShift", "BitwiseNot", "BitwiseOr", "BitwiseRightShift", "BitwiseXor", "Broadcast",
    "Ceiling", "Clamp", "Concat", "Convert", "Convolution", "ConvolutionBackpropData", "Cos",
    "Cosh", "CumSum", "DeformableConvolution", "DepthToSpace", "Dequantize",
    "DetectionOutput", "Divide", "Einsum",
    "Elu", "Equal", "Erf", "Exp", "FakeQuantize", "Floor", "FloorMod", "GRUSequence", "Gather",
    "GatherElements", "GatherND", "Gelu", "Greater", "GreaterEqual", "GridSample",
    "GroupConvolution", "GroupConvolutionBackpropData", "HSwish", "If", "Interpolate", "IsInf",
    "IsNaN", "LSTMSequence", "Less", "LessEqual", "Log", "LogSoftmax", "LogicalAnd", "LogicalNot",
    "LogicalOr", "LogicalXor", "Loop", "MatMul", "MaxPool", "Maximum", "Minimum", "Mish", "Mod",
    "Multiply", "Negative", "NonMaxSuppression", "NonZero", "PReLU", "Pad", "Power", "Quantize",
    "RNNSequence", "ROIAlign", "ROIPooling", "RandomUniform", "Range", "ReLU", "ReduceL1",
    "ReduceL2", "ReduceLogicalAnd", "ReduceLogicalOr", "ReduceMax", "ReduceMean", "ReduceMin",
    "ReduceProd", "ReduceSum", "Require",
    "Reshape", "Round", "ScaledDotProductAttention",
    "ScatterElementsUpdate", "ScatterNDUpdate", "Select", "ShapeOf", "Sigmoid", "Sign", "Sin",
    "Sinh", "Slice", "SoftPlus", "SoftSign", "Softmax", "SpaceToDepth", "Split", "Sqrt", "Squeeze",
    "Subtract", "Tan", "Tanh", "Tile", "TopK", "Transpose", "Unique", "Unsqueeze", "VariadicSplit",
]  # fmt: skip

STANDARD = [value for value in list(globals().values()) if isinstance(value, Declaration)]
"""Every op of this module."""
CONVOLUTIONS = [
    Convolution,
    GroupConvolution,
    ConvolutionBackpropData,
    GroupConvolutionBackpropData,
]
"""The plain and the transposed convolutions."""
REDUCTIONS = [op for op in STANDARD if op.name.startswith("Reduce")]
"""The ops that combine all elements along some axes."""
