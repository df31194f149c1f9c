"""Converts a model, runs both sides, and on a mismatch looks for the node where they part."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple

from moconv.api import convert
from moconv.errors import MoconvError, VerificationError
from moconv.graph import Array
from moconv.registry import Registry
from moconv.verification.comparison import Difference, compare
from moconv.verification.samples import Arrays, read_arrays
from moconv.verification.trial import Trial

_TENSORS_AT_ONCE = 300


class Culprit(NamedTuple):
    """The first source node whose value differs."""

    node: str
    operator: str
    difference: Difference


class Verification(NamedTuple):
    outputs: Sequence[Difference]
    reference: str
    tolerance: float
    input_shapes: Mapping[str, tuple[int, ...]]
    culprit: Culprit | None = None

    @property
    def matches(self) -> bool:
        return all(output.is_within_tolerance for output in self.outputs)


def verify(
    model: str | PathLike[str] | object = None,
    *,
    inputs: Arrays | None = None,
    expected: Arrays | None = None,
    reference: str | PathLike[str] | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    to: str | PathLike[str] | None = None,
    **options: Any,
) -> Verification:
    """Takes the options of `convert`. With `to`, the converted model is kept at that path."""
    registry = Registry.of(options.get("registry"), options.pop("plugin", ()))
    options |= {"model": model, "registry": registry}
    converted = convert(**options)
    if converted.graph.states:
        raise VerificationError("a model with state cannot be verified. Verify it without state.")
    trial = Trial(converted, registry, inputs, seed, reference)
    if tolerance is None:
        is_halved = any(x.dtype == "f2" for x in trial.feed.values())
        tolerance = 2e-2 if is_halved or options.get("compress_to_fp16") else 1e-3
    is_kept = to is not None or options.get("output_dir") or options.get("output_model")
    got = trial.ours(converted, converted.save(to)[0] if is_kept else None)
    if expected is None:
        source, wanted = trial.reference.name, trial.theirs(list(got))
        if missing := [name for name in got if name not in wanted]:
            raise VerificationError(f"{source} gives no {missing}. Pass them with --expected.")
    else:
        source, wanted = "the expected outputs", read_arrays(expected, converted.outputs, "out:")
    differences = [compare(name, got[name], want, tolerance) for name, want in wanted.items()]
    shapes = {name: x.shape for name, x in trial.feed.items()}
    result = Verification(differences, source, tolerance, shapes)
    if result.matches or expected is not None:
        return result
    return result._replace(culprit=_culprit(trial, options, list(got), tolerance))


def _culprit(
    trial: Trial, options: Mapping[str, Any], outputs: Sequence[str], tolerance: float
) -> Culprit | None:
    def ours(names: Sequence[str]) -> dict[str, Array]:
        """A tensor that cannot be an output, such as a list, is passed over."""
        try:
            return trial.ours(convert(**{**options, "output": [*outputs, *names]}))
        except MoconvError:
            middle = len(names) // 2
            return ours(names[:middle]) | ours(names[middle:]) if middle else {}

    producers = trial.edges.part.inner_tensors()
    names = list(producers)
    for start in range(0, len(names), _TENSORS_AT_ONCE):
        wanted = trial.theirs(names[start : start + _TENSORS_AT_ONCE])
        got = ours(list(wanted))
        for name in (name for name in wanted if name in got):
            difference = compare(name, got[name], wanted[name], tolerance)
            if not difference.is_within_tolerance:
                return Culprit(producers[name].label, producers[name].operator, difference)
    return None
