"""Converts a model, runs both sides, and on a mismatch looks for the node where they part."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

from moconv.api import convert
from moconv.conversion.model import Model
from moconv.errors import MoconvError, VerificationError
from moconv.graph import Array
from moconv.registry import Registry
from moconv.verification.comparison import Difference, compare, compare_by_norm
from moconv.verification.samples import Arrays, read_arrays
from moconv.verification.trial import Trial

_Measure: TypeAlias = Callable[[str, Array, Array, float], Difference]

_TENSORS_AT_ONCE = 300
_DEFAULT_SETTINGS_TOLERANCE = 0.05
_COMPRESSED_TOLERANCES = {"int8": 0.15, "int4": 0.6}
"""By the norm. An output that has nothing to do with the right one is off by 1.4."""
_NUDGE_SHARE = 0.01
"""Of the tolerance. A model that turns so small a change into a mismatch amplifies rounding too."""
_BFLOAT16_NUDGE = 2**-7


class Culprit(NamedTuple):
    """The first source node whose value differs."""

    node: str
    operator: str
    difference: Difference


class Verification(NamedTuple):
    outputs: Sequence[Difference]
    """With the runtime's shortcuts in precision turned off."""
    reference: str
    tolerance: float
    input_shapes: Mapping[str, tuple[int, ...]]
    culprit: Culprit | None = None
    by_default: Sequence[Difference] = ()
    """Under the runtime's default settings, if it has such shortcuts."""
    default_tolerance: float = _DEFAULT_SETTINGS_TOLERANCE
    calls: int = 1
    """A model with state is compared at the last of so many calls."""

    @property
    def differs(self) -> bool:
        return any(output.is_fault for output in (*self.outputs, *self.by_default))

    @property
    def matches(self) -> bool:
        """If it neither matches nor differs, random inputs cannot tell."""
        return not self.differs and all(output.is_within_tolerance for output in self.outputs)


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
    is_kept = to is not None or options.get("output_dir") or options.get("output_model")
    with tempfile.TemporaryDirectory(prefix="moconv-") as folder:
        saved = converted.save(to if is_kept else folder)[0]
        trial = Trial(converted, saved, registry, inputs, seed, reference)
        if tolerance is None:
            tolerance = _suitable_tolerance(converted, trial)
        measure = compare_by_norm if converted.options.save.compress_weights else compare
        result = _compared(trial, converted, expected, measure, tolerance)
    if any(x.is_fault for x in result.outputs) and expected is None and not converted.graph.states:
        names = [port.name for port in converted.outputs]
        return result._replace(culprit=_culprit(trial, options, names, measure, tolerance))
    return result


def _suitable_tolerance(model: Model, trial: Trial) -> float:
    saving = model.options.save
    if saving.compress_weights:
        return _COMPRESSED_TOLERANCES[saving.compress_weights]
    is_halved = any(x.dtype == "f2" for x in trial.feed.values())
    return 2e-2 if is_halved or saving.compress_to_fp16 else 1e-3


def _compared(
    trial: Trial, model: Model, expected: Arrays | None, measure: _Measure, tolerance: float
) -> Verification:
    if expected is None:
        source, wanted = trial.reference.name, trial.start()
        if missing := [port.name for port in model.outputs if port.name not in wanted]:
            raise VerificationError(f"{source} gives no {missing}. Pass them with --expected.")
    else:
        source, wanted = "the expected outputs", read_arrays(expected, model.outputs, "out:")

    def differences(
        got: Mapping[str, Array], measure: _Measure, allowed: float, nudge: float
    ) -> list[Difference]:
        found = [measure(name, got[name], want, allowed) for name, want in wanted.items()]
        if expected is not None or all(x.is_within_tolerance for x in found):
            return found
        moved = trial.theirs_nudged(list(wanted), nudge)
        own = {name: measure(name, y, wanted[name], allowed) for name, y in moved.items()}
        return [x._replace(is_amplified=_explains(own.get(x.name), x)) for x in found]

    exact = differences(trial.ours(), measure, tolerance, tolerance * _NUDGE_SHARE)
    loose, by_default = max(tolerance, _DEFAULT_SETTINGS_TOLERANCE), []
    if trial.runtime.has_shortcuts:
        got = trial.ours(default_settings=True)
        by_default = differences(got, compare_by_norm, loose, _BFLOAT16_NUDGE)
    shapes = {name: x.shape for name, x in trial.feed.items()}
    calls = len(trial.earlier) + 1
    return Verification(exact, source, tolerance, shapes, None, by_default, loose, calls)


def _explains(own: Difference | None, ours: Difference) -> bool:
    """Whether the source's own error, after a nudge, is about as large as ours."""
    return own is not None and not ours.is_within_tolerance and own.relative * 3 >= ours.relative


def _culprit(
    trial: Trial,
    options: Mapping[str, Any],
    outputs: Sequence[str],
    measure: _Measure,
    tolerance: float,
) -> Culprit | None:
    def ours(names: Sequence[str]) -> dict[str, Array]:
        """A tensor that cannot be an output, such as a list, is passed over."""
        try:
            return trial.of_variant(convert(**{**options, "output": [*outputs, *names]}))
        except MoconvError:
            middle = len(names) // 2
            return ours(names[:middle]) | ours(names[middle:]) if middle else {}

    producers = trial.edges.part.inner_tensors()
    names = list(producers)
    for start in range(0, len(names), _TENSORS_AT_ONCE):
        wanted = trial.theirs(names[start : start + _TENSORS_AT_ONCE])
        got = ours(list(wanted))
        for name in (name for name in wanted if name in got):
            difference = measure(name, got[name], wanted[name], tolerance)
            if not difference.is_within_tolerance:
                return Culprit(producers[name].label, producers[name].operator, difference)
    return None
