"""What a model holds, and which part of it can be converted. No operator is extracted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from moconv.conversion.loading import extractor_table, load
from moconv.errors import MoconvError, UsageError, explaining
from moconv.formats.finding import find_frontend
from moconv.graph import Tensor
from moconv.registry import Files, Registry
from moconv.source import Plan, Port, SourceGraph, SourceModel, SourceNode, plan
from moconv.source.cutting import normalized
from moconv.source.extractor_table import ExtractorTable
from moconv.source.ordering import Step, all_nodes


class Unsupported(NamedTuple):
    operator: str
    reason: str
    nodes: Sequence[str]


class Cut(NamedTuple):
    """`--input` or `--output` with these tensors leaves out all that is unsupported."""

    option: str
    tensors: Sequence[str]
    nodes_kept: int


class Inspection(NamedTuple):
    format: str
    facts: Mapping[str, Sequence[str]]
    """What is particular to the format, such as signatures."""
    inputs: Sequence[Port] = ()
    outputs: Sequence[Port] = ()
    operators: Mapping[str, int] = {}
    weight_bytes: int = 0
    unsupported: Sequence[Unsupported] = ()
    cuts: Sequence[Cut] = ()
    problems: Sequence[str] = ()


def inspect(
    model: str | PathLike[str],
    *,
    framework: str | None = None,
    plugin: Files = (),
    registry: Registry | None = None,
    **frontend_options: Any,
) -> Inspection:
    path, registry = Path(model), Registry.of(registry, plugin)
    with explaining(f"cannot inspect {path}"):
        frontend = find_frontend(path, registry, framework)
        frontend.check_options(frontend_options)
        report = Inspection(frontend.name, frontend.describe(path))
        try:
            loaded = load(frontend, path, frontend_options, registry)
        except UsageError as error:  # the file leaves a choice, and the facts tell the options
            return report._replace(problems=[str(error)])
        table = extractor_table(registry, frontend.name)
        return _examined(report, loaded, table)


def _examined(report: Inspection, loaded: SourceModel, table: ExtractorTable) -> Inspection:
    problems, source, outputs, needed = list(loaded.notes), loaded, loaded.graph.outputs, None
    # An input without a shape must not keep the frontend from saying what else it needs.
    unshaped = [x._replace(shape=()) for x in loaded.graph.inputs if x.type and x.shape is None]
    try:
        source, outputs = normalized(loaded, unshaped, ())
        needed = plan(source.graph, outputs)
    except MoconvError as error:
        problems.append(str(error))
    graphs = list(_with_bodies(loaded.graph))
    held = [x for graph in graphs for node in graph.nodes for x in node.attributes.values()]
    held += [x for group in held if type(group) is tuple for x in group]
    held += [x for graph in graphs for x in graph.constants.values()]
    tensors = {id(x): x for x in held if isinstance(x, Tensor)}
    report = report._replace(
        inputs=[port for port in source.graph.inputs if port.name not in loaded.states],
        outputs=[loaded.declared(name) or Port(name) for name in outputs],
        operators=dict(Counter(x.operator for graph in graphs for x in graph.nodes).most_common()),
        weight_bytes=sum(tensor.nbytes for tensor in tensors.values()),
        problems=problems,
    )
    if needed is None:
        return report
    groups: dict[tuple[str, str], list[SourceNode]] = {}
    for node in all_nodes(needed):
        if reason := table.objection(node):
            groups.setdefault((node.operator, reason), []).append(node)
    refused = {id(node) for nodes in groups.values() for node in nodes}
    named = {name for node in loaded.graph.nodes for name in node.outputs}
    return report._replace(
        unsupported=[Unsupported(*key, [x.label for x in nodes]) for key, nodes in groups.items()],
        cuts=[cut for cut in _cuts(needed, refused) if refused and named >= set(cut.tensors)],
    )


def _with_bodies(graph: SourceGraph) -> Iterator[SourceGraph]:
    yield graph
    for node in graph.nodes:
        for body in node.attributes.values():
            if isinstance(body, SourceGraph):
                yield from _with_bodies(body)


def _cuts(needed: Plan, refused: set[int]) -> list[Cut]:
    """End before all that follows a refused node, or start behind all that leads to one."""

    def is_refused(step: Step) -> bool:
        inner = (node for body in step.bodies.values() for node in all_nodes(body))
        return not refused.isdisjoint(map(id, (step.node, *inner)))

    def reads(step: Step) -> list[str]:
        return [name for name in (*step.node.inputs, *step.captures) if name]

    fed, spoilt = set(needed.free), set[str]()
    for step in needed.steps:
        if is_refused(step) or not spoilt.isdisjoint(reads(step)):
            spoilt.update(step.node.outputs)
        if not fed.isdisjoint(reads(step)):
            fed.update(step.node.outputs)
    leading: set[str] = set()
    for step in reversed(needed.steps):
        if is_refused(step) or not leading.isdisjoint(step.node.outputs):
            leading.update(step.node.outputs, fed.intersection(reads(step)))

    def read_by(steps: Iterator[Step]) -> dict[str, None]:
        return dict.fromkeys([*(x for step in steps for x in reads(step)), *needed.outputs])

    later = (step for step in needed.steps if not spoilt.isdisjoint(step.node.outputs))
    ends = [x for x in read_by(later) if x in fed and x not in spoilt and x not in needed.free]
    rest = (step for step in needed.steps if leading.isdisjoint(step.node.outputs))
    starts = [x for x in read_by(rest) if x in leading and x not in needed.free]
    cuts = [
        Cut("--output", ends, len(plan(needed.graph, ends).steps)),
        Cut("--input", starts, len(plan(needed.graph, needed.outputs, set(starts)).steps)),
    ]
    return [cut for cut in cuts if cut.tensors and cut.nodes_kept]
