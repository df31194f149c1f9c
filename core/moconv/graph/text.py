"""A graph as text, for debugging and for tests of passes."""

from collections.abc import Iterator

from moconv.errors import printable
from moconv.graph.graph import Graph, bodies
from moconv.graph.values import Value

_LARGEST_SHOWN = 8


def dump(graph: Graph) -> str:
    return "\n".join(_lines(graph, "graph"))


def _lines(graph: Graph, title: str) -> Iterator[str]:
    numbers: dict[Value, int] = {}

    def label(value: Value) -> str:
        if value.tensor is None:
            return f"%{printable(value.name) or numbers.setdefault(value, len(numbers))}"
        if value.known is not None and value.known.size <= _LARGEST_SHOWN:
            return str(value.known.tolist())
        return f"<{value.describe()}>"

    def typed(value: Value) -> str:
        return f"{label(value)}: {value.describe()}"

    yield f"{title}({', '.join(map(typed, graph.inputs))}):"
    for node in graph.nodes:
        nested = bodies(node)
        arguments = [label(value) for value in node.inputs]
        arguments += [
            f"{name}={value!r}"
            for name, value in node.attributes.items()
            if name not in nested and value != node.op.defaults.get(name)
        ]
        yield f"  {', '.join(map(typed, node.outputs))} = {node.op.name}({', '.join(arguments)})"
        for name, body in nested.items():
            yield from (f"    {line}" for line in _lines(body, name))
    results = (
        f"{printable(name)}={label(value)}" if name else label(value)
        for name, value in zip(graph.output_names, graph.outputs, strict=True)
    )
    yield f"  return {', '.join(results)}"
