"""Runs the extractors over planned source nodes."""

from collections.abc import Callable, Mapping
from functools import partial

from moconv.errors import ContractError, ConversionError, UnsupportedError, printable
from moconv.graph import Tensor, Value, constant
from moconv.graph.values import claim
from moconv.ops import Convert
from moconv.source.extractor_table import ExtractorTable
from moconv.source.ordering import Plan, Step, all_nodes, plan
from moconv.source.rank_choices import RankChoices, with_fitting_ranks
from moconv.source.records import SourceGraph, SourceNode

MISFIT = "its inputs or attributes do not fit its extractor"
"""For what no extractor foresaw. `--verbose` shows the traceback."""


class _Scope(dict[str, Value]):
    """Values by tensor name. A constant becomes a value when it is first read."""

    def __init__(self, given: Mapping[str, Value], constants: Mapping[str, Tensor]) -> None:
        super().__init__(given)
        self._constants = constants

    def __missing__(self, name: str) -> Value:
        if name not in self._constants:
            raise ConversionError(
                f"nothing produces the tensor {name!r}", advice="Export the model again."
            )
        value = self[name] = constant(self._constants[name])
        value.name = name
        return value


class Body:
    """A nested source graph, as an extractor gets it.

    Calling it builds its ops. It takes its own inputs, and then `captured` or stand-ins for them:
    the outer values that any body of the node reads, apart from constants.
    """

    def __init__(self, plan: Plan, outer: Mapping[str, Value], table: ExtractorTable) -> None:
        self._plan = plan
        self._table = table
        self._constants = {name: value for name, value in outer.items() if value.tensor}
        self._variables = [name for name in outer if name not in self._constants]
        self.inputs = plan.graph.inputs
        self.captured = [outer[name] for name in self._variables]

    def __call__(self, *arguments: Value) -> list[Value]:
        own = [port.name for port in self.inputs]
        if len(arguments) != len(own) + len(self._variables):
            raise ConversionError(f"its body has the wrong number of inputs ({len(own)})")
        outer = self._constants | dict(zip(self._variables, arguments[len(own) :], strict=True))
        given = outer | dict(zip(own, arguments, strict=False))
        return extract(self._plan, {name: given[name] for name in self._plan.free}, self._table)


def refuse_unsupported(
    plan: Plan, table: ExtractorTable, in_bodies: bool = True, own_advice: str = ""
) -> None:
    """Report every operator that has no extractor, all in one message."""
    unsupported: dict[str, list[SourceNode]] = {}
    for node in all_nodes(plan) if in_bodies else (step.node for step in plan.steps):
        if table.find(node) is None:
            unsupported.setdefault(node.operator, []).append(node)
    if unsupported:
        lines = [
            f"  {printable(operator)} (version {nodes[0].version}): "
            + (f"{len(nodes)} nodes, such as" if nodes[1:] else "1 node,")
            + f" {nodes[0].label!r}"
            + (f" at {printable(nodes[0].place)}" if nodes[0].place else "")
            for operator, nodes in sorted(unsupported.items())
        ]
        advice = (
            "Cut them away with --input or --output (`moconv inspect` shows where), "
            "or install a plugin that extracts them."
        )
        raise UnsupportedError(
            "\n".join(["it uses unsupported operators:", *lines, f"{own_advice} {advice}".lstrip()])
        )


def extract(
    plan: Plan,
    given: Mapping[str, Value],
    table: ExtractorTable,
    named: bool = True,
    advance: Callable[[int], None] | None = None,
) -> list[Value]:
    """Build the plan's outputs from the given values. `named`: the user knows its names."""
    return with_fitting_ranks(partial(_attempt, plan, given, table, named, advance), {})


def _attempt(
    plan: Plan,
    given: Mapping[str, Value],
    table: ExtractorTable,
    named: bool,
    advance: Callable[[int], None] | None,
    choices: RankChoices,
) -> list[Value]:
    scope = _Scope(given, plan.graph.constants)
    for step in plan.steps:
        inputs: list[Value | None] = []
        try:
            inputs = [scope[name] if name else None for name in step.node.inputs]
            _extract_node(step, choices.before(step, inputs), scope, plan, table, named)
            choices.after(step, inputs, scope)
        except ContractError as error:
            raise error.by(table.owners[step.node.operator]) from error
        except ConversionError as error:
            raise ConversionError(_in_context(error, step.node, inputs)) from error
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            cause = ConversionError(f"{MISFIT} ({printable(repr(error)[:200])})")
            raise ConversionError(_in_context(cause, step.node, inputs)) from error
        if advance and not choices.sides:
            advance(1)
    return [scope[name] for name in plan.outputs]


def _extract_node(
    step: Step,
    inputs: list[Value | None],
    scope: _Scope,
    plan: Plan,
    table: ExtractorTable,
    named: bool,
) -> None:
    node, attributes = step.node, step.node.attributes
    if step.bodies:
        outer = {name: scope[name] for name in step.captures}
        attributes = {**attributes, **{k: Body(p, outer, table) for k, p in step.bodies.items()}}
    extractor = table.find(node)
    if extractor is None:
        raise ConversionError("its operator is not supported")
    outputs = extractor(node, inputs, attributes)
    if isinstance(outputs, SourceGraph):
        outputs = _expanded(outputs, inputs, table)
    for at, name in enumerate(node.outputs):
        if not name or name not in plan.read or name in scope:  # in scope: the graph was cut here
            continue
        value = outputs[at] if at < len(outputs) else None
        if value is None:
            raise ConversionError(f"its output {name!r} is not supported")
        if node.types and (type := node.types[at]) and type is not value.type:
            value = Convert(value, destination_type=type)
        if value.producer and named:
            claim([value], node.label)
            value.name = value.name or name
        scope[name] = value


def _expanded(graph: SourceGraph, inputs: list[Value | None], table: ExtractorTable) -> list[Value]:
    inner = plan(graph, graph.outputs)
    refuse_unsupported(inner, table)
    ports = zip(graph.inputs, inputs, strict=False)
    return extract(inner, {port.name: x for port, x in ports if x is not None}, table, named=False)


def _in_context(error: ConversionError, node: SourceNode, inputs: list[Value | None]) -> str:
    lines = [f"{printable(str(node))}: {error}"]
    lines += [f"  at {printable(node.place)}"] if node.place else []
    for name, value in list(zip(node.inputs, inputs, strict=False))[:8]:
        if value is not None:
            lines.append(f"  input {name!r}: {value.describe()}")
    if not error.advice:
        lines.append(
            "Check the model's input shapes, or cut this node away with --input or --output."
        )
    return "\n".join(lines)
