"""One set of inputs, run through converted models and through their source."""

import tempfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from moconv.conversion.model import Model
from moconv.errors import VerificationError
from moconv.formats import Runner
from moconv.formats.finding import find_output
from moconv.graph import Array
from moconv.registry import Registry
from moconv.verification import runners
from moconv.verification.samples import Arrays, completed, read_arrays


class Trial:
    def __init__(
        self,
        model: Model,
        registry: Registry,
        given: Arrays | None,
        seed: int,
        environment: str | PathLike[str] | None,
    ) -> None:
        assert model.origin.edges is not None
        self.edges, self._origin = model.origin.edges, model.origin
        self._options, self._metadata = model.options.frontend, model.metadata
        self._formats, self._environment = registry.output_formats, environment
        self._suffix = ".xml"
        pixels = [
            name
            for name, steps in self.edges.steps.items()
            if steps.mean is not None or steps.scale is not None
        ]
        self.feed = completed(read_arrays(given, model.inputs, "in:"), model.inputs, pixels, seed)

    @property
    def reference(self) -> Runner:
        if self._origin.frontend is None or self._origin.frontend.runner is None:
            raise VerificationError(
                "its plugin cannot run the source. Pass outputs with --expected."
            )
        return self._origin.frontend.runner

    def ours(self, model: Model, saved: Path | None = None) -> dict[str, Array]:
        if saved is None:
            with tempfile.TemporaryDirectory(prefix="moconv-") as folder:
                return self.ours(model, model.save(Path(folder, f"model{self._suffix}"))[0])
        self._suffix = saved.suffix
        format, _ = find_output(saved, "", self._formats)
        if format.runner is None:
            raise VerificationError(f"the plugin that writes {format.name} cannot run it")
        feed = {port.name: self.feed[port.name] for port in model.inputs}
        return runners.run(format.runner, saved, feed, [port.name for port in model.outputs], {})

    def theirs(self, names: Sequence[str]) -> dict[str, Array]:
        """In the converted model's layouts."""
        feed, relayouts = self.edges.arrays_for_source(self.feed), self.edges.relayouts
        path, runner = self._origin.path, self.reference
        assert self._origin.frontend is not None
        facts = self._origin.frontend.describe(path)
        results = runners.run(
            runner, path, feed, names, self._options, self._environment,
            files=self._origin.files, metadata=self._metadata, facts=facts,
        )  # fmt: skip
        return {
            name: x.transpose(relayouts[name].order()) if name in relayouts else x
            for name, x in results.items()
        }
