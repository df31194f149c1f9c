"""The builder: every node is made here, typed at birth, and folded if it is a small constant."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from moconv.errors import ConversionError
from moconv.graph.dims import Range, any_integer, static
from moconv.graph.tensor import Tensor
from moconv.graph.types import Array, ElementType, Ints
from moconv.graph.values import KNOWN_LIMIT, Node, Operand, Value, constant

if TYPE_CHECKING:
    from moconv.graph.op import Declaration, Outputs

FOLD_INPUT_LIMIT = 64 * 1024
"""Folding reads no more bytes than this for one node. The runtime folds the rest as it compiles."""
FOLD_GROWTH_LIMIT = 4 * 1024
"""A folded result may be larger than its inputs only up to this many bytes."""


def build(op: Declaration, operands: Sequence[Operand], given: dict[str, Any]) -> Sequence[Value]:
    """Apply an op. The outputs are constants where it folds, and else those of a new node."""
    inputs = _as_values(op, operands)
    attributes = {**op.defaults, **given}
    if op.complete:
        op.complete(inputs, attributes)
    outputs = op.infer(inputs, attributes)
    node = Node(op, inputs, attributes)
    if all(value.tensor for value in inputs) and (folded := _fold(node, outputs)):
        return folded
    node.outputs = [Value(type, shape, "", node) for type, shape in outputs]
    if (op.evaluate or op.reshapes) and (op.reads_shape or _any_known(inputs)):
        _predict(node)
    return node.outputs


def unfolded(op: Declaration, inputs: Sequence[Value], **attributes: Any) -> Value:
    """The output of a node that stays even on constants, for a writer that needs it to."""
    node = Node(op, inputs, attributes)
    node.outputs = [Value(type, shape, "", node) for type, shape in op.infer(inputs, attributes)]
    return node.outputs[0]


def _as_values(op: Declaration, operands: Sequence[Operand]) -> list[Value]:
    inputs = list(operands)
    if op.alike:
        alike = [constant(x) if isinstance(x, np.ndarray) else x for x in inputs[op.alike]]
        types = {operand.type for operand in alike if isinstance(operand, Value)}
        if len(types) > 1:
            names = " and ".join(sorted(type.name for type in types))
            raise ConversionError(f"{op.name} needs inputs of one type, but gets {names}")
        type = types.pop() if types else None
        inputs[op.alike] = [x if isinstance(x, Value) else constant(x, type) for x in alike]
    return [x if isinstance(x, Value) else constant(x) for x in inputs]


def _fold(node: Node, outputs: Outputs) -> list[Value] | None:
    op, tensors = node.op, [value.tensor for value in node.inputs if value.tensor]
    shapes = [shape for _, dims in outputs if (shape := static(dims)) is not None]
    if len(shapes) != len(outputs):
        return None
    if op.reshapes:  # moves no data, so a weight of any size stays in its file
        return [constant(Tensor(tensors[0].type, shapes[0], tensors[0].data))]
    if op.evaluate is None:
        return None
    if op.reads_shape:
        return [constant(op.evaluate(tensors[0].shape), outputs[0][0])]
    types = [type for type, _ in outputs]
    read = sum([tensor.nbytes for tensor in tensors])
    written = sum([prod(shape) * type.bits // 8 for type, shape in zip(types, shapes, strict=True)])
    if any(type.numpy is None for type in types + [tensor.type for tensor in tensors]):
        return None
    # A matrix's transpose is left to join its MatMul.
    if op.permutes and read > FOLD_INPUT_LIMIT and len(shapes[0]) > 2:
        return [constant(tensors[0].permuted(node.inputs[1].ints("the order of axes")))]
    if read > FOLD_INPUT_LIMIT or written > max(read, FOLD_GROWTH_LIMIT):
        return None
    results = _evaluate(node, [value.array("an operand") for value in node.inputs], types)
    return None if results is None else [constant(result) for result in results]


def _evaluate(node: Node, arrays: list[Array], types: list[ElementType]) -> list[Array] | None:
    assert node.op.evaluate is not None
    with np.errstate(all="ignore"):
        try:
            result = node.op.evaluate(*arrays, **node.attributes)
        except IndexError as error:
            raise ConversionError(str(error)) from error
        if result is None:
            return None
        results = result if isinstance(result, list) else [result]
        return [np.asarray(x).astype(type.numpy) for x, type in zip(results, types, strict=True)]


def _any_known(inputs: Sequence[Value]) -> bool:
    return any(value.known is not None for value in inputs)


def _small_shape(value: Value) -> Ints | None:
    shape = static(value.shape)
    if shape is None or prod(shape) > KNOWN_LIMIT or value.type.numpy is None:
        return None
    return shape


def _predict(node: Node) -> None:
    """Follow small values element by element, so that computed shapes keep their known sizes."""
    op, output = node.op, node.outputs[0]
    shape = _small_shape(output)
    if shape is None or None in map(_small_shape, node.outputs[1:]):
        return
    arrays = [value.known for value in node.inputs if value.known is not None]
    if op.reshapes:
        if (first := node.inputs[0].known) is not None:
            output.known = first.reshape(shape)
    elif op.reads_shape and op.evaluate:
        output.known = _settled(np.array(op.evaluate(node.inputs[0].dims), object), output.type)
    elif len(arrays) == len(node.inputs) and not any(array.dtype.hasobject for array in arrays):
        results = _evaluate(node, arrays, [value.type for value in node.outputs])
        for value, result in zip(node.outputs, results or (), strict=False):
            value.known = result
    elif op.partial and not output.type.is_float:
        for value, result in zip(node.outputs, _predict_in_part(node), strict=False):
            value.known = _settled(np.asarray(result), value.type)


def _predict_in_part(node: Node) -> list[Array]:
    assert node.op.partial is not None
    arrays = []
    for value in node.inputs:
        if value.known is not None:
            arrays.append(value.known)
        elif value.type.is_integer and (shape := _small_shape(value)) is not None:
            arrays.append(np.array([any_integer() for _ in range(prod(shape))]).reshape(shape))
        else:
            return []
    try:
        result = node.op.partial(*arrays, **node.attributes)
    except (TypeError, IndexError):  # the rule needed a number where there is only a range
        return []
    return [] if result is None else result if isinstance(result, list) else [result]


def _settled(array: Array, element_type: ElementType) -> Array:
    """An array of objects only while it still holds a range."""
    return array if Range in map(type, array.flat) else array.astype(element_type.numpy)
