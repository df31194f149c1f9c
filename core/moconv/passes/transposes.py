"""Transposes cost a copy at run time, so fewer are better."""

from moconv import ops
from moconv.graph import Node, Value
from moconv.lowerings.basics import transpose
from moconv.plugin import Pattern, pattern_replacement


@pattern_replacement(
    "merge-transposes",
    Pattern(ops.Transpose, Pattern(ops.Transpose, "x", "first", shared=True), "second"),
    run_after=["lowered"],
    run_before=["optimized"],
)
def merge_transposes(node: Node, x: Value, first: Value, second: Value) -> Value:
    order = first.ints("the order of axes")
    return transpose(x, [order[axis] for axis in second.ints("the order of axes")])
