"""A conversion from end to end: load, cut, extract, and run the passes."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from moconv.conversion import preprocessing
from moconv.conversion.destination import Destination, name_of
from moconv.conversion.garbage import collection_paused
from moconv.conversion.loading import extractor_table, load
from moconv.conversion.model import Model, Origin
from moconv.conversion.passes import Passes
from moconv.conversion.watcher import Watcher
from moconv.errors import UsageError, blaming, explaining
from moconv.formats import SaveOptions
from moconv.formats.finding import find_frontend
from moconv.graph import Graph
from moconv.registry import Registry
from moconv.rewriting.options import Options
from moconv.source.cutting import cut
from moconv.source.extraction import extract
from moconv.source.selection import Ends


class Job(NamedTuple):
    """The options, parsed."""

    model: object
    framework: str | None
    options: Options
    ends: Ends
    preprocessing: preprocessing.Request
    destination: Destination
    skipped_passes: Sequence[str]


def run(job: Job, registry: Registry, watcher: Watcher) -> Model:
    path, folder = _as_file(job, registry)
    with explaining(f"cannot convert {path}"), collection_paused():
        watcher.begin("load")
        frontend = find_frontend(path, registry, job.framework)
        passes = Passes(registry, frontend.name, job.skipped_passes, watcher)
        table = extractor_table(registry, frontend.name)
        loaded = load(frontend, path, job.options.frontend, registry)
        part = cut(loaded, job.ends, table)
        watcher.end("load")

        watcher.begin("extract", len(part.plan.steps))
        source, names = part.model, part.plan.outputs
        edges = preprocessing.Edges(job.preprocessing, part)
        source.check_inputs(edges.ports)
        inputs, values = edges.enter()
        results = extract(part.plan, values | part.frozen, table, advance=watcher.advance)
        outputs = edges.leave(results)
        graph = Graph(inputs, outputs, names, part.states, source.metadata, edges.layouts)
        watcher.end("extract", graph)
        with blaming(registry.plugin_of(frontend)):
            graph.check_states()
            graph = passes.run(graph, None, job.options._replace(save=SaveOptions()))
    files = [file.path for file in source.files]
    origin = Origin(path, frontend, files, source.side_files, edges, folder)
    name = job.destination.name or source.name or name_of(path)
    destination = job.destination._replace(name=name)
    return Model(graph, registry, passes, origin, destination, job.options, part.notes)


def _as_file(job: Job, registry: Registry) -> tuple[Path, object]:
    """For a live object, also the temporary folder that its file lasts as long as."""
    if isinstance(job.model, str | PathLike):
        return Path(job.model), None
    import tempfile

    folder, kind = tempfile.TemporaryDirectory(prefix="moconv-"), type(job.model).__name__
    for frontend in registry.frontends:
        with explaining(f"cannot export the {kind}"):
            arguments = job.model, Path(folder.name), job.ends.inputs
            if path := frontend.export and frontend.export(*arguments, **job.options.frontend):
                return path, folder
    raise UsageError(f"no installed plugin takes a live {kind}. Save it, and name the file.")
