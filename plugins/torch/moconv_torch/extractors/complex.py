"""Operators on complex tensors, which are pairs of reals."""

from collections.abc import Callable
from functools import partial
from typing import Any

from moconv import ConversionError, ops
from moconv.graph import Ints, Value, constant, types
from moconv.lowerings import complex as pairs
from moconv.lowerings.basics import cast
from moconv.plugin import Extractors
from moconv.source import Input, Port, SourceGraph, SourceNode
from moconv_torch.extractors.conventions import Number, result_type
from moconv_torch.pairs import AS_COMPLEX, COMPLEX, number_places

extractor = Extractors(by_name=True)

_PARTWISE = (
    "_to_copy", "_unsafe_view", "add", "alias", "broadcast_to", "cat", "chunk", "clone", "concat",
    "constant_pad_nd", "contiguous", "copy", "cumsum", "detach", "diagonal", "empty", "empty_like",
    "expand", "expand_as", "fft_fftshift", "fft_ifftshift", "flatten", "flip", "full", "full_like",
    "gather", "index", "index_put", "index_select", "lift_fresh", "masked_fill", "mean", "movedim",
    "mT", "narrow", "neg", "new_empty", "new_zeros", "numpy_T", "pad", "permute", "repeat",
    "repeat_interleave", "reshape", "reshape_as", "roll", "rsub", "scalar_tensor", "select",
    "select_scatter", "slice", "slice_scatter", "split", "split_with_sizes", "squeeze", "stack",
    "sub", "sum", "swapaxes", "sym_numel", "sym_size", "t", "tile", "to", "transpose", "tril",
    "triu", "type_as", "unbind", "unflatten", "unfold", "unsqueeze", "view", "view_as", "where",
    "zero", "zeros", "zeros_like",
)  # fmt: skip
_SCALARS = ("fill_value", "other", "s", "value", "x")
_UNARY: dict[str, Callable[[Value], Value]] = {
    "abs": pairs.magnitude, "angle": pairs.angle, "exp": pairs.exp, "log": pairs.log,
    "real": pairs.real, "imag": pairs.imag, "view_as_real": lambda z: z,
    "reciprocal": lambda z: pairs.quotient(constant([1, 0], z.type), z),
    "square": lambda z: pairs.product(z, z),
}  # fmt: skip
_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "mul": pairs.product, "div": pairs.quotient, "true_divide": pairs.quotient,
    "matmul": partial(pairs.product, times=ops.MatMul),
}  # fmt: skip


@extractor(AS_COMPLEX, internal=True)
def as_complex(x: Value) -> Value:
    return pairs.from_real(x if x.type.is_float else cast(x, types.f32))


@extractor("aten.view_as_complex")
def view_as_complex(x: Value) -> Value:
    return x


@extractor("aten.complex")
def complex_(real: Value, imag: Value) -> Value:
    return pairs.from_parts(real, imag)


@extractor("aten.polar")
def polar(abs: Value, angle: Value) -> Value:
    return pairs.polar(abs, angle)


@extractor(*(f"{COMPLEX}aten.{name}" for name in _PARTWISE))
def partwise(node: SourceNode, is_real: bool = False, **arguments: Any) -> SourceGraph:
    """The real operator, once for each part. A result that is real takes the first."""
    if is_real and types.boolean in node.types:
        raise ConversionError("a cast of complex numbers to flags is not supported")
    inputs, numbers = [f"in{at}" for at in range(len(node.inputs))], number_places(node.attributes)
    outputs, nodes = [f"out{at}" for at in range(len(node.outputs))], []

    def add(operator: str, name: str, **reads: str) -> None:
        attributes = {key: Input(at) for at, key in enumerate(reads)}
        nodes.append(SourceNode(name, operator, list(reads.values()), [name], attributes))

    for part in ("real", "imag"):
        for at in numbers:
            add(f"{COMPLEX}aten.{part}", f"{inputs[at]}.{part}", x=inputs[at])
        attributes = {
            key: getattr(x, part) if key in _SCALARS and isinstance(x, int | float | complex) else x
            for key, x in node.attributes.items()
            if key != "is_real"
        }
        nodes.append(
            node._replace(
                operator=node.operator.removeprefix(COMPLEX),
                inputs=[f"{x}.{part}" if at in numbers else x for at, x in enumerate(inputs)],
                outputs=[f"{x}.{part}" for x in outputs],
                attributes=attributes,
            )
        )
    for name in outputs:
        add("aten.complex", name, real=f"{name}.real", imag=f"{name}.imag")
    results = [f"{name}.real" if is_real else name for name in outputs]
    return SourceGraph(nodes, list(map(Port, inputs)), results, {})


@extractor.each(_UNARY, prefix=f"{COMPLEX}aten.")
def unary(formula: Callable[[Value], Value], x: Value, is_real: bool = False) -> Value:
    return formula(x)


@extractor(*(f"{COMPLEX}aten.{name}" for name in ("conj", "_conj", "conj_physical")))
def conj(x: Value) -> Value:
    if not x.type.is_float:  # these are the numbers of the cells that a write reaches
        raise ConversionError(
            "a write through a conjugate is not supported", advice="Clone it first."
        )
    return pairs.conjugate(x)


@extractor.each(_BINARY, prefix=f"{COMPLEX}aten.")
def binary(
    formula: Callable[[Value, Value], Value], x: Value, other: Number | complex, node: SourceNode
) -> Value:
    other = (
        other if isinstance(other, Value) else constant([other.real, other.imag], result_type(node))
    )
    return formula(cast(x, result_type(node)), cast(other, result_type(node)))


@extractor(f"{COMPLEX}aten.mm", f"{COMPLEX}aten.bmm")
def mm(x: Value, mat2: Value) -> Value:
    return pairs.product(x, mat2, ops.MatMul)


@extractor(f"{COMPLEX}aten.einsum")
def einsum(equation: str, tensors: tuple[Value, ...], path: Ints = ()) -> Value:
    if len(tensors) != 2:
        raise ConversionError(
            "only two complex operands are supported", advice="Write it in steps."
        )
    return pairs.product(tensors[0], tensors[1], partial(ops.Einsum, equation=equation))


@extractor(f"{COMPLEX}aten.pow")
def power(x: Value, exponent: float) -> Value:
    if exponent == 2:
        return pairs.product(x, x)
    return pairs.polar(pairs.magnitude(x) ** exponent, pairs.angle(x) * exponent)
