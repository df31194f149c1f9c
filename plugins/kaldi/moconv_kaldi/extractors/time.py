"""The records with which a layout counts frames and moves rows. A clock is a column of frames."""

from math import ceil, nan

import numpy as np

from moconv import ops
from moconv.graph import Array, Value, constant, types
from moconv.lowerings.basics import arange, cast, pad_axis, scalar, size, slice_axis, vector
from moconv.plugin import Extractors
from moconv_kaldi.extractors.conventions import width

extractor = Extractors()

_FAR = 2**23
"""Stands for no limit. The runtime compares and divides integers exactly only up to twice this."""
_RESTART = 2**20
"""Frames after which a stream's counter keeps only its phase: the left edge is far behind."""
_OUT_OF_STEP = -1
"""What a stream's counter holds after a chunk of a wrong length."""


@extractor("CountRows")
def count_rows(features: Value, *, factor: int) -> Value:
    return size(features, 0) if factor == 1 else (size(features, 0) + (factor - 1)) / factor


@extractor("LastFrame")
def last_frame(rows: Value, *, factor: int) -> Value:
    return (rows - 1) * factor


@extractor("Clock")
def clock(rows: Value, origin: Value | None = None, *, first: int, extra: int, step: int) -> Value:
    numbers = ops.Unsqueeze(arange(rows + extra), [1])
    return (numbers if origin is None else numbers + origin) * step + first


@extractor("Frames")
def frames(x: Value, clock: Value) -> Value:
    """Beyond its edges, x repeats them."""
    return ops.Gather(x, ops.Minimum(ops.Maximum(ops.Squeeze(clock, [1]), 0), size(x, 0) - 1), 0)


@extractor("PadToLength")
def pad_to_length(x: Value, *, frames: int) -> Value:
    missing = ops.Maximum(frames - size(x, 0), 0)
    return ops.Pad(x, vector(missing / 2, 0), vector(missing - missing / 2, 0), pad_mode="edge")


@extractor("Exists")
def exists(clock: Value, last: Value | None = None, *, firsts: Array, lasts: Array) -> Value:
    """The tables give ranges of frames for each phase. A stream has no last frame."""

    def at_phase(table: Array) -> Value:
        limits = constant(np.clip(table, -_FAR, _FAR), types.i64)
        if len(table) == 1:
            return limits
        return ops.Gather(limits, ops.Squeeze(clock, [1]) % len(table), 0)

    inside = clock >= at_phase(firsts)
    if last is not None:
        inside &= clock - last <= at_phase(lasts)
    return inside if firsts.shape[1] == 1 else ops.ReduceLogicalOr(inside, [1], keep_dims=True)


@extractor("Trim")
def trim(x: Value, *, front: int, back: int) -> Value:
    """Drop rows. A negative count adds some, which a mask then hides."""
    if min(front, back) < 0:
        x = pad_axis(x, 0, max(-front, 0), max(-back, 0))
    if max(front, back) > 0:
        x = slice_axis(x, 0, max(front, 0), -back if back > 0 else ops.END)
    return x


@extractor("IsInStep")
def is_in_step(chunk: Value, done: Value, *, factor: int, has_loops: bool) -> Value:
    """Whether this chunk consists of whole rows, as all did since the last reset.

    It may be empty only if neither the left padding nor a loop needs a frame of it.
    """
    frames, done = size(chunk, 0), scalar(done)
    has_enough = frames > 0 if has_loops else (frames > 0) | (done > 0)
    return has_enough & ops.Equal(frames % factor, 0) & (done > _OUT_OF_STEP)


@extractor("NanUnlessInStep")
def nan_unless_in_step(y: Value, is_in_step: Value) -> Value:
    """NaN, since a call that fails leaves no trace in the state."""
    return ops.Select(is_in_step, y, nan)


@extractor("WarmUpRows")
def warm_up_rows(done: Value, *, rows: int) -> Value:
    return ops.Select(ops.Equal(scalar(done), 0), constant(rows), constant(0))


@extractor("Origin")
def origin(warm_up: Value, done: Value | None = None) -> Value:
    return (0 if done is None else cast(done, types.i64)) - warm_up


@extractor("Advance")
def advance(done: Value, rows: Value, is_in_step: Value, *, period: int, factor: int) -> Value:
    done += cast(rows, types.i32)
    done = ops.Minimum(done, done % period + ceil(_RESTART / factor / period) * period)
    return ops.Select(is_in_step, done, _OUT_OF_STEP)


@extractor("JoinRows")
def join_rows(past: Value, x: Value) -> Value:
    return ops.Concat(past, x, axis=0)


@extractor("LastRows")
def last_rows(x: Value, *, count: int) -> Value:
    return ops.Reshape(slice_axis(x, 0, -count), [count, width(x)])


@extractor("DropRows")
def drop_rows(x: Value, count: Value) -> Value:
    return slice_axis(x, 0, count)
