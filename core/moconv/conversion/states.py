"""`--make-stateful` and `--remove-memory`: ports become state, or state becomes ports."""

from collections.abc import Mapping

from moconv import ops
from moconv.errors import UsageError, suggestion
from moconv.graph import Graph, Range, State, Value
from moconv.source.selection import items, unescaped

_PAIR = r"(?P<input>(?:\\[,>]|(?!->)[^,])+)->(?P<output>(?:\\,|[^,])+)(?:,|\Z)"


def parse_pairs(pairs: str | Mapping[str, str] | None) -> dict[str, str]:
    """Each input with the output that it holds in the next call."""
    if not isinstance(pairs, str):
        return dict(pairs or {})
    found = list(items(_PAIR, pairs, "--make-stateful", "state->next_state"))
    parsed = {unescaped(pair["input"]): unescaped(pair["output"]) for pair in found}
    if len(parsed) < len(found):
        raise UsageError("--make-stateful names an input twice")
    return parsed


def made_stateful(graph: Graph, pairs: Mapping[str, str]) -> Graph:
    """Each state starts as zeros. Its variable has the two names joined, as mo gave it."""
    inputs = {x.name: x for x in graph.inputs if x.name not in graph.states}
    outputs = dict(zip(graph.output_names, graph.outputs, strict=True))
    states = dict(graph.states)
    for input, output in pairs.items():
        for name, kind, ports in ((input, "input", inputs), (output, "output", outputs)):
            if name not in ports:
                hint = suggestion(name, ports) or f" It has {', '.join(map(repr, ports))}."
                raise UsageError(f"--make-stateful: the model has no {kind} {name!r}.{hint}")
        _check_start(inputs[input], outputs[output])
        states[input] = State(output, variable=input + output)
    if pairs and outputs.keys() <= {name for x in states.values() for name in x.outputs}:
        raise UsageError("--make-stateful would leave the model without an output")
    return graph.with_states(states) if pairs else graph


def _check_start(x: Value, next: Value) -> None:
    """An open size starts as 0, which is right only for a cache that grows along it."""
    node = next.producer
    is_cache = node is not None and node.op is ops.Concat and x in node.inputs
    growing = node.attributes["axis"] % x.rank if node and is_cache else None
    sizes = enumerate(x.shape or ())
    if x.shape is None or any(isinstance(size, Range) for axis, size in sizes if axis != growing):
        raise UsageError(
            f"--make-stateful: {x.name!r} is {x.describe()}, but its first zeros need a size. "
            f"Give its shape with --input {f'{x.name}[...]'!r}."
        )


def without_states(graph: Graph) -> Graph:
    """The caller feeds each state. A first value stays an output, unless it is empty."""
    if not graph.states:
        raise UsageError("--remove-memory is for a model with state, and this one has none")
    return graph.without_empty_starts().with_states({})
