"""A conversion from end to end: load, cut, extract, and run the passes."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from moconv.conversion import preprocessing
from moconv.conversion.destination import Saving
from moconv.conversion.garbage import collection_paused
from moconv.conversion.model import Model, Origin
from moconv.conversion.passes import Passes
from moconv.conversion.watcher import Watcher
from moconv.errors import UsageError, explaining
from moconv.formats.finding import find_frontend
from moconv.graph import Graph
from moconv.registry import Registry
from moconv.source.cutting import cut
from moconv.source.extraction import extract
from moconv.source.extractor_table import ExtractorTable
from moconv.source.selection import Ends


class Job(NamedTuple):
    """The options, parsed."""

    model: object
    framework: str | None
    frontend_options: Mapping[str, Any]
    ends: Ends
    preprocessing: preprocessing.Request
    saving: Saving
    static_shape: bool
    skipped_passes: Sequence[str]


def run(job: Job, registry: Registry, watcher: Watcher) -> Model:
    path, folder = _as_file(job, registry)
    options = {**job.frontend_options, "static_shape": job.static_shape}
    with explaining(f"cannot convert {path}"), collection_paused():
        watcher.begin("load")
        frontend = find_frontend(path, registry, job.framework)
        passes = Passes(registry, frontend.name, job.skipped_passes, watcher)
        table = ExtractorTable(registry.collect("extract", framework=frontend.name))
        part = cut(frontend.open(path, job.frontend_options), job.ends, table)
        watcher.end("load")

        watcher.begin("extract", len(part.plan.steps))
        source, names = part.model, part.plan.outputs
        edges = preprocessing.Edges(job.preprocessing, part)
        source.check_inputs(edges.ports)
        inputs, values = edges.enter()
        results = extract(part.plan, values | part.frozen, table, advance=watcher.advance)
        outputs = edges.leave(results)
        graph = Graph(inputs, outputs, names, source.states, source.metadata, edges.layouts)
        watcher.end("extract", graph)
        graph = passes.run(graph, None, options)
    origin = Origin(path, frontend, options, [file.path for file in source.files], edges, folder)
    return Model(graph, registry, passes, origin, job.saving, part.notes)


def _as_file(job: Job, registry: Registry) -> tuple[Path, object]:
    """For a live object, also the temporary folder that its file lasts as long as."""
    if isinstance(job.model, str | PathLike):
        return Path(job.model), None
    import tempfile

    folder, kind = tempfile.TemporaryDirectory(prefix="moconv-"), type(job.model).__name__
    for frontend in registry.each("frontends"):
        with explaining(f"cannot export the {kind}"):
            arguments = job.model, Path(folder.name), job.ends.inputs
            if path := frontend.export and frontend.export(*arguments, **job.frontend_options):
                return path, folder
    raise UsageError(f"no installed plugin takes a live {kind}. Save it, and name the file.")
