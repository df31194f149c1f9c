"""The typed graph that frontends build and passes rewrite."""

from moconv.graph import dims, types
from moconv.graph.dims import Dim, Dims, Range, Shape
from moconv.graph.files import FileRange, SourceFile
from moconv.graph.graph import Graph, Metadata, State, bodies
from moconv.graph.names import UniqueNames
from moconv.graph.op import Declaration, MultiOp, Op, Outputs, multi_op, op
from moconv.graph.tensor import LazyData, Tensor
from moconv.graph.text import dump
from moconv.graph.types import Array, ElementType, Floats, Ints
from moconv.graph.values import Node, Operand, Value, constant

__all__ = [
    "Array", "Declaration", "Dim", "Dims", "ElementType", "FileRange", "Floats", "Graph", "Ints",
    "LazyData", "Metadata", "MultiOp", "Node", "Op", "Operand", "Outputs", "Range", "Shape",
    "SourceFile", "State", "Tensor", "UniqueNames", "Value", "bodies", "constant", "dims", "dump",
    "multi_op", "op", "types",
]  # fmt: skip
