"""Slices, with all that Python's indexing can say."""

from moconv import ops
from moconv.errors import ConversionError
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import cast, size, unsqueeze, vector


def strided_slice(
    x: Value,
    begin: Value,
    end: Value,
    strides: Value,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    """x[index], for an index that is spelled as three vectors and five masks, as in TensorFlow.

    A mask has a bit for each entry of the index, which is not each axis of x.
    """
    entries = range(len(begin.elements()))
    ellipses = [at for at in entries if ellipsis_mask >> at & 1]
    new = [at for at in entries if new_axis_mask >> at & 1 and at not in ellipses]
    spare = x.rank - (len(entries) - len(new) - len(ellipses))
    if spare < 0 or len(ellipses) > 1:
        raise ConversionError(f"an index of {len(entries)} entries does not fit {x.describe()}")

    ranges: dict[int, tuple[Value, ...]] = {}
    picks: dict[int, Value] = {}
    added: list[int] = []
    axis = 0
    for at in entries:
        if at in ellipses:
            axis += spare
            continue
        if at in new:
            added.append(axis - len(picks) + len(added))
            continue
        start, stop, step = (cast(ops.Gather(v, at, 0), types.i64) for v in (begin, end, strides))
        has_start, has_stop = not begin_mask >> at & 1, not end_mask >> at & 1
        if shrink_axis_mask >> at & 1:
            picks[axis] = start
        elif has_start or has_stop or not (step.tensor and step.ints("a step") == (1,)):
            ranges[axis - len(picks)] = _range(
                x, axis, start if has_start else None, stop if has_stop else None, step
            )
        axis += 1

    for axis, index in reversed(picks.items()):
        x = ops.Gather(x, index, axis)
    if ranges:
        x = ops.Slice(
            x, *(vector(*limits) for limits in zip(*ranges.values(), strict=True)), list(ranges)
        )
    return unsqueeze(x, added)


def _range(
    x: Value, axis: int, start: Value | None, stop: Value | None, step: Value
) -> tuple[Value, ...]:
    """The start, stop and step with which Slice takes what Python's start:stop:step does."""
    is_forward = step > 0
    if stop is None:
        stop = ops.Select(is_forward, constant(ops.END), -ops.END)
    if start is None:
        return ops.Select(is_forward, constant(0), -1), stop, step
    if step.tensor and step.ints("a step")[0] > 0:
        return start, stop, step
    # Backward from before the first element Python takes nothing, and Slice takes the first.
    is_empty = ~is_forward & (start < -size(x, axis))
    return ops.Select(is_empty, 0, start), ops.Select(is_empty, 0, stop), step
