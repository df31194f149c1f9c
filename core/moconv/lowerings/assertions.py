"""A check in ops that every runtime has."""

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.basics import cast, vector


def split_unless(x: Value, condition: Value) -> Value:
    """x, through a split that does not fit unless the condition holds everywhere.

    This is for output formats; an extractor calls `basics.require`. A Reshape would fail just as
    well, but runtimes optimize it away.
    """
    failures = ops.ReduceSum(cast(~ops.Reshape(condition, [-1]), types.i64), [0])
    (checked,) = ops.VariadicSplit(ops.Unsqueeze(x, [0]), 0, vector(1 + failures))
    return ops.Squeeze(checked, [0])
