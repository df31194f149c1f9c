"""A graph is its inputs and outputs; its nodes are whatever the outputs reach.

So nothing is ever dead, and a rewritten graph shares every untouched node with the old one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from moconv.errors import ContractError, ConversionError
from moconv.graph.builder import build
from moconv.graph.op import Declaration
from moconv.graph.values import Node, Value, claim

Metadata: TypeAlias = Mapping[str, Mapping[str, int | str]]
"""What a model's user needs to know, as sections of named values."""


class State(NamedTuple):
    """What a state's input holds. `next` and `first` are names of the graph's outputs."""

    next: str
    """What this output is in one call, the input is in the next."""
    first: str | None = None
    """The value in the first call, which may depend on the caller's inputs. None is zeros."""
    variable: str | None = None
    """What a runtime that keeps the state calls it. The default is the input's name."""

    @property
    def outputs(self) -> list[str]:
        return [self.next] if self.first is None else [self.next, self.first]


class Graph:
    """A model, or the body of a node. A body sees outer values only through its inputs.

    `states` has the names of the inputs that the runtime feeds, rather than the caller. `layouts`
    names the axes of some inputs and outputs, as in `[N,C,H,W]`.
    """

    def __init__(
        self,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        output_names: Sequence[str] = (),
        states: Mapping[str, State] = MappingProxyType({}),
        metadata: Metadata = MappingProxyType({}),
        layouts: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        self.inputs = tuple(inputs)
        self.outputs = tuple(outputs)
        self.output_names = tuple(output_names) or ("",) * len(outputs)
        self.states = states
        self.metadata = metadata
        self.layouts = layouts

    @classmethod
    def trace(cls, function: Callable[..., Sequence[Value]], operands: Sequence[Value]) -> "Graph":
        """The body that `function` builds from stand-ins for the operands."""
        inputs = [Value(value.type, value.shape, known=value.known) for value in operands]
        return cls(inputs, function(*inputs))

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node, after those that it reads."""
        return _in_order(self.outputs, {})

    @cached_property
    def positions(self) -> Mapping[Node, int]:
        return {node: at for at, node in enumerate(self.nodes)}

    @cached_property
    def nodes_by_op(self) -> Mapping[str, list[Node]]:
        groups = defaultdict(list)
        for node in self.nodes:
            groups[node.op.name].append(node)
        return dict(groups)

    def nodes_of(self, *ops: Declaration) -> list[Node]:
        """Op by op, and in order for each."""
        return [node for op in ops for node in self.nodes_by_op.get(op.name, ())]

    @cached_property
    def nodes_with_bodies(self) -> list[Node]:
        groups = self.nodes_by_op.values()
        return [node for nodes in groups if bodies(nodes[0]) for node in nodes]

    @cached_property
    def _uses(self) -> Mapping[Value, list[Node | None]]:
        uses: dict[Value, list[Node | None]] = defaultdict(list)
        for node in self.nodes:
            for value in node.inputs:
                uses[value].append(node)
        for value in self.outputs:
            uses[value].append(None)
        return uses

    def uses(self, value: Value) -> Sequence[Node | None]:
        """The node behind each use of a value; None stands for the graph's outputs."""
        return self._uses.get(value, ())

    def only_use(self, value: Value) -> Node | None:
        """The node that reads a value, if nothing else does."""
        uses = self.uses(value)
        return uses[0] if len(uses) == 1 else None

    def with_bodies(self) -> Iterator["Graph"]:
        """This graph, and every graph nested in it."""
        yield self
        for node in self.nodes_with_bodies:
            for body in bodies(node).values():
                yield from body.with_bodies()

    def first_values(self) -> dict[str, Value]:
        """By the name of each state that has one."""
        outputs = dict(zip(self.output_names, self.outputs, strict=True))
        return {name: outputs[x.first] for name, x in self.states.items() if x.first is not None}

    def without_empty_starts(self) -> "Graph":
        """Without the first values that have no elements, for a caller that feeds the states."""
        empty = {name for name, x in self.first_values().items() if 0 in (x.shape or ())}
        if not empty:
            return self
        dropped = {self.states[name].first for name in empty}
        kept = [at for at, name in enumerate(self.output_names) if name not in dropped]
        states = {k: x._replace(first=None) if k in empty else x for k, x in self.states.items()}
        outputs, names = [self.outputs[at] for at in kept], [self.output_names[at] for at in kept]
        return Graph(self.inputs, outputs, names, states, self.metadata, self.layouts)

    def with_states(self, states: Mapping[str, State]) -> "Graph":
        return Graph(
            self.inputs, self.outputs, self.output_names, states, self.metadata, self.layouts
        )

    def check_states(self) -> None:
        """Raise unless each state's values can stand in for its input."""
        inputs = {x.name: x for x in self.inputs if x.name in self.states}
        outputs = dict(zip(self.output_names, self.outputs, strict=True))
        for name, x in inputs.items():
            for y in map(outputs.__getitem__, self.states[name].outputs):
                if not x.may_equal(y):
                    raise ConversionError(
                        f"the state {name!r} is {x.describe()}, but would get {y.describe()}",
                        advice="Check the model's input shapes.",
                    )
        firsts = list(self.first_values().values())
        read = {*firsts, *(x for node in _in_order(firsts, {}) for x in node.inputs)}
        if not read.isdisjoint(inputs.values()):
            raise ContractError("the first value of a state depends on a state.")

    def with_outputs(self, outputs: Sequence[Value]) -> "Graph":
        return Graph(
            self.inputs, outputs, self.output_names, self.states, self.metadata, self.layouts
        )

    def substitute(self, changes: Mapping[Value, Value]) -> "Graph":
        """A graph in which each key gives way to its equivalent, which inherits its name."""
        if not changes:
            return self
        changes = _followed(changes)
        for old, new in changes.items():
            claim([new], old.producer.origin if old.producer else old.name)
            if new.producer and not new.name:
                new.name = old.name
        copies: dict[Value, Value] = {}
        nodes = []
        for node in _in_order(self.outputs, changes):
            inputs = []
            for x in node.inputs:  # plain loops: every pass pays for this, for every node
                x = changes.get(x, x)
                inputs.append(copies.get(x, x))
            if inputs == node.inputs:
                nodes.append(node)
            elif copy := _copy(node, inputs, copies):
                nodes.append(copy)
        outputs = (changes.get(y, y) for y in self.outputs)
        graph = self.with_outputs([copies.get(y, y) for y in outputs])
        graph.nodes = nodes  # spares it a walk of its own
        return graph


def bodies(node: Node) -> dict[str, Graph]:
    return {name: body for name, body in node.attributes.items() if isinstance(body, Graph)}


def _followed(changes: Mapping[Value, Value]) -> dict[Value, Value]:
    """Shorten chains, where the equivalent of one value is itself replaced."""
    final: dict[Value, Value] = {}
    for value in changes:
        chain = []
        while value in changes and value not in final:
            chain.append(value)
            value = changes[value]
            if len(chain) > len(changes):
                raise ContractError("values were replaced by each other")
        final.update(dict.fromkeys(chain, final.get(value, value)))
    return final


def _copy(node: Node, inputs: list[Value], copies: dict[Value, Value]) -> Node | None:
    """The node on other inputs, unless it folds. Its outputs are entered in `copies`.

    The inputs mean the same as before, so what was inferred still holds.
    """
    if inputs[0].tensor and all(value.tensor for value in inputs):
        outputs = build(node.op, inputs, node.attributes)
        claim(outputs, node.origin)
        copies.update(zip(node.outputs, outputs, strict=True))
        return outputs[0].producer
    copy = Node(node.op, inputs, node.attributes, node.origin)
    copy.outputs = outputs = []
    for y in node.outputs:
        copies[y] = new = Value(y.type, y.shape, y.name, copy, y.known)
        outputs.append(new)
    return copy


def _in_order(outputs: Sequence[Value], changes: Mapping[Value, Value]) -> list[Node]:
    """A depth-first walk on a stack of its own, since graphs are deeper than Python's."""
    order: list[Node] = []
    finished: dict[Node, bool] = {}
    stack: list[tuple[Node | None, Iterator[Value]]] = [(None, iter(outputs))]
    while stack:
        for value in stack[-1][1]:
            node = (changes.get(value, value) if changes else value).producer
            if node is None:
                continue
            if node not in finished:
                finished[node] = False
                stack.append((node, iter(node.inputs)))
                break
            if not finished[node]:
                raise ContractError(f"the replacement of {node} reads the value that it replaces")
        else:
            if node := stack.pop()[0]:
                finished[node] = True
                order.append(node)
    return order
