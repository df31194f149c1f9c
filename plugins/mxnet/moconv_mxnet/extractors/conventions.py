"""What several families of operators have in common."""

from typing import Literal, TypeAlias

from moconv import ConversionError, ops
from moconv.graph import Ints, Value
from moconv.lowerings.basics import cast
from moconv.lowerings.padding import Window
from moconv.source import SourceNode
from moconv_mxnet.files.element_types import element_type

Layout: TypeAlias = Literal["NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"] | None


def window_of(x: Value, kernel: Ints, stride: Ints, dilate: Ints, pad: Ints) -> Window:
    if x.rank != len(kernel) + 2:
        raise ConversionError(f"a kernel of {list(kernel)} does not fit {x.describe()}")
    ones, pad = (1,) * len(kernel), pad or (0,) * len(kernel)
    return Window(kernel, stride or ones, dilate or ones, pad, pad).checked()


def is_numpy(node: SourceNode) -> bool:
    return node.operator.startswith("_np")


def at_least_vector(x: Value) -> Value:
    """The classic operators know no scalars."""
    return x if x.rank else flat(x)


def flat(x: Value) -> Value:
    return ops.Reshape(x, [-1])


def in_type(x: Value, dtype: str | None) -> Value:
    return cast(x, element_type(dtype)) if dtype else x
