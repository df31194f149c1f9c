"""One set of inputs, run through converted models and through their source."""

import tempfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from moconv.conversion.model import Model
from moconv.errors import VerificationError
from moconv.formats import Runner
from moconv.formats.finding import find_output
from moconv.graph import Array, Value
from moconv.registry import Registry
from moconv.verification import runners
from moconv.verification.samples import Arrays, candidates, nudged, read_arrays

_CALLS_WITH_STATE = 3


class Trial:
    def __init__(
        self,
        model: Model,
        saved: Path,
        registry: Registry,
        given: Arrays | None,
        seed: int,
        environment: str | PathLike[str] | None,
    ) -> None:
        assert model.origin.edges is not None
        self.edges, self._model, self._saved = model.origin.edges, model, saved
        self._environment = environment
        format, _ = find_output(saved, "", registry.output_formats)
        if format.runner is None:
            raise VerificationError(f"the plugin that writes {format.name} cannot run it")
        self.runtime = format.runner
        self.earlier: list[Mapping[str, Array]] = []
        """The inputs of the calls before the one that is compared."""
        pixels = [
            name
            for name, steps in self.edges.steps.items()
            if steps.mean is not None or steps.scale is not None
        ]
        self._given = read_arrays(given, model.inputs, "in:")
        self._feeds = candidates(self._given, model.inputs, pixels, seed)
        self._samples = model.origin.edges.part.model.samples
        if self._samples and given is None and model.graph.states:
            *self.earlier, last = self._samples(seed)
            self._feeds = iter([dict(last)])
        self.feed = next(self._feeds)

    @property
    def reference(self) -> Runner:
        frontend = self._model.origin.frontend
        if frontend is None or frontend.runner is None:
            raise VerificationError(
                "its plugin cannot run the source. Pass outputs with --expected."
            )
        return frontend.runner

    def start(self) -> dict[str, Array]:
        """The source's outputs, at the first sizes that it takes. The trial goes on with those."""
        has_state = self._model.graph.states and self.runtime.keeps_state and not self._samples
        repeats = has_state and (self.reference.keeps_state or self._model.origin.new_states)
        while True:
            if repeats:
                self.earlier = [self.feed] * (_CALLS_WITH_STATE - 1)
            try:
                return self.theirs([port.name for port in self._model.outputs])
            except runners.RunError as error:
                if (feed := next(self._feeds, None)) is None:
                    raise VerificationError(
                        f"{error} If the inputs do not suit it, give sizes with --input, or arrays "
                        "with --inputs."
                    ) from error
                self.feed = feed

    def ours(self, default_settings: bool = False) -> dict[str, Array]:
        try:
            return self._run(self._model, self._saved, default_settings)
        except runners.RunError as error:
            raise VerificationError(
                f"{error} If the model takes only some sizes, give those with --input. "
                "Else the result is faulty: do not use it."
            ) from error

    def of_variant(self, model: Model) -> dict[str, Array]:
        """The outputs of another conversion of the same source."""
        with tempfile.TemporaryDirectory(prefix="moconv-") as folder:
            return self._run(model, model.save(Path(folder, f"model{self._saved.suffix}"))[0])

    def _run(self, model: Model, saved: Path, default_settings: bool = False) -> dict[str, Array]:
        feeds = (*self.earlier, self.feed)
        calls = [{port.name: feed[port.name] for port in model.inputs} for feed in feeds]
        names = [port.name for port in model.outputs]
        return runners.run(self.runtime, saved, calls, names, {}, default_settings=default_settings)

    def theirs(
        self, names: Sequence[str], feed: Mapping[str, Array] | None = None
    ) -> dict[str, Array]:
        """In the converted model's layouts."""
        calls = list(map(self.edges.arrays_for_source, (*self.earlier, feed or self.feed)))
        if pairs := self._model.origin.new_states:  # the source takes and gives them as ports
            state = {x.name: _zeros(x) for x in self._model.graph.inputs if x.name in pairs}
            for inputs in calls[:-1]:
                results = self._run_source([inputs | state], list(pairs.values()))
                state = {input: results[output] for input, output in pairs.items()}
            calls = [calls[-1] | state]
        relayouts = self.edges.relayouts
        return {
            name: x.transpose(relayouts[name].order()) if name in relayouts else x
            for name, x in self._run_source(calls, names).items()
        }

    def _run_source(
        self, calls: Sequence[Mapping[str, Array]], names: Sequence[str]
    ) -> dict[str, Array]:
        model, origin = self._model, self._model.origin
        assert origin.frontend is not None
        return runners.run(
            self.reference, origin.path, calls, names, model.options.frontend, self._environment,
            files=origin.files, metadata=model.metadata,
            facts=origin.frontend.describe(origin.path),
        )  # fmt: skip

    def theirs_nudged(self, names: Sequence[str], amount: float) -> dict[str, Array]:
        """The source's outputs after a change of the random floats, if there are any."""
        random = {
            k: x for k, x in self.feed.items() if k not in self._given and x.dtype.kind == "f"
        }
        return self.theirs(names, self.feed | nudged(random, amount)) if random else {}


def _zeros(state: Value) -> Array:
    """An open size is 0."""
    return np.zeros([size if isinstance(size, int) else 0 for size in state.dims], state.type.numpy)
