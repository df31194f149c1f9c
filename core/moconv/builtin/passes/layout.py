"""Cancels Transposes by letting the ops between them work in another order of axes.

A region is a connected set of ops that can work in any order. It takes the order that leaves the
fewest Transposes at its edges. Only the graph's structure counts, never its sizes.
"""

from collections import Counter
from functools import partial

from moconv import ops
from moconv.builtin.passes import permuting
from moconv.builtin.passes.transposes import inverse, is_free, order_of, tidied, transposed
from moconv.graph import Graph, Ints, Node, Value
from moconv.lowerings.basics import transpose, unsqueeze
from moconv.plugin import Pattern, body_replacement, pattern_replacement

_MOST_ROUNDS = 4
_MOST_CANDIDATES = 3


@pattern_replacement(
    "merge-transposes",
    Pattern(ops.Transpose, Pattern(ops.Transpose, "x", "first", shared=True), "second"),
    run_after=["lowered"],
    run_before=["cancel-transposes"],
)
def merge_transposes(node: Node, x: Value, first: Value, second: Value) -> Value:
    """Two Transposes in a row become one, or none."""
    order = first.ints("the order of axes")
    return transpose(x, [order[axis] for axis in second.ints("the order of axes")])


@body_replacement(
    "cancel-transposes", run_after=["lowered"], run_before=["fold-transposed-operands"]
)
def cancel_transposes(graph: Graph) -> Graph:
    """`Transpose(ReLU(Transpose(x)))` becomes `ReLU(x)`, and likewise for whole regions.

    A region that drops axes hands a new Transpose to the next, hence the rounds.
    """
    graph = tidied(graph)
    for _ in range(_MOST_ROUNDS):
        changes = _below_unsqueezes(graph)
        for region in _regions(graph) if not changes else ():
            if order := region.best_order():
                changes |= region.in_order(order)
        if not changes:
            break
        graph = tidied(graph.substitute(changes))
    return graph


def _below_unsqueezes(graph: Graph) -> dict[Value, Value]:
    """A 1-D convolution is often spelled in 2-D. Its Transpose belongs with the 1-D tensors."""
    changes = {}
    for node in graph.nodes_of(ops.Transpose):
        source, order = node.inputs[0].producer, order_of(node)
        if source is None or source.op is not ops.Unsqueeze or not source.inputs[1].tensor:
            continue
        feeds_window = any(use and "strides" in use.attributes for use in graph.uses(*node.outputs))
        if feeds_window or _is_transpose(source.inputs[0].producer):
            added = {axis % len(order) for axis in source.inputs[1].ints("the axes")}
            kept = [axis for axis in order if axis not in added]
            x = transposed(source.inputs[0], tuple(map(sorted(kept).index, kept)))
            changes[node.outputs[0]] = unsqueeze(x, map(order.index, sorted(added)))
    return changes


class _Region:
    def __init__(self, graph: Graph, seed: Value) -> None:
        self._graph = graph
        self._rank = seed.rank
        self.values: dict[Value, None] = {seed: None}
        self.nodes: dict[Node, None] = {}
        pending = [seed]
        while pending:
            value = pending.pop()
            for node in (value.producer, *graph.uses(value)):
                if node is None or node in self.nodes:
                    continue
                inputs = permuting.data_inputs(node)
                if not inputs or max([x.rank for x in inputs]) != self._rank:
                    continue
                joined = [
                    x for x in (*inputs, *node.outputs) if x.rank == self._rank and not x.tensor
                ]
                if value in joined:
                    self.nodes[node] = None
                    pending += [x for x in joined if x not in self.values]
                    self.values.update(dict.fromkeys(joined))

    def best_order(self) -> Ints | None:
        """None if the present one is as good. A tie goes to what a convolution can then fuse."""
        if not self.nodes:
            return None
        sources = [x.producer for x in self.values if _is_transpose(x.producer) and x.producer]
        votes = Counter(inverse(order_of(node)) for node in sources)
        uses = (use for x in self.values for use in self._graph.uses(x))
        votes.update(order_of(use) for use in uses if use and _is_transpose(use))
        costs = {order: self._cost(order) for order, _ in votes.most_common(_MOST_CANDIDATES)}
        order = min(costs, key=costs.__getitem__)
        gain = self._cost(tuple(range(self._rank))) - costs[order]
        if gain:
            return order if gain > 0 else None
        follows_convolution = any(
            inverse(order_of(node)) == order and _is_convolved(node.inputs[0]) for node in sources
        )
        return order if follows_convolution else None

    def _cost(self, order: Ints) -> int:
        """The number of Transposes at the region's edges."""
        plain, cost = tuple(range(self._rank)), 0

        def wanted_by(use: Node | None) -> Ints:
            if use in self.nodes:
                return order
            return order_of(use) if use and _is_transpose(use) else plain

        for x in self.values:
            wanted = {wanted_by(use) for use in self._graph.uses(x)}
            if x.producer in self.nodes:
                wanted.discard(order)
            elif x.producer and _is_transpose(x.producer):
                wanted.discard(inverse(order_of(x.producer)))
            else:
                wanted = {other for other in wanted - {plain} if not is_free(x, other)}
            cost += len(wanted)
        for node in self.nodes if order != plain else ():
            inputs = permuting.data_inputs(node)
            cost += sum(1 < x.rank < self._rank and not x.tensor for x in inputs)
            left = permuting.order_left(node, order)
            cost += len(left) < self._rank and list(left) != sorted(left)
        return cost

    def in_order(self, order: Ints) -> dict[Value, Value]:
        """Equivalents for the outputs of the region's nodes."""
        reordered: dict[Value, Value] = {}
        changes: dict[Value, Value] = {}
        for node in sorted(self.nodes, key=self._graph.positions.__getitem__):
            outputs = permuting.permuted(node, order, partial(_reordered, reordered, order))
            for old, new in zip(node.outputs, outputs, strict=True):
                reordered[old] = new
                changes[old] = permuting.restored(new, permuting.order_left(node, order))
        return changes


def _reordered(known: dict[Value, Value], order: Ints, x: Value) -> Value:
    if x in known and x.rank == len(order):
        return known[x]
    return transposed(unsqueeze(x, range(len(order) - x.rank)), order) if x.rank else x


def _regions(graph: Graph) -> list[_Region]:
    regions: list[_Region] = []
    seen: set[Value] = set()
    for node in graph.nodes_of(ops.Transpose):
        for seed in (node.inputs[0], *node.outputs):
            if seed not in seen and not seed.tensor and seed.shape and seed.rank > 2:
                regions.append(_Region(graph, seed))
                seen.update(regions[-1].values)
    return regions


def _is_transpose(node: Node | None) -> bool:
    return node is not None and node.op is ops.Transpose


def _is_convolved(x: Value) -> bool:
    node = x.producer
    while node and node.op in (ops.Squeeze, ops.Add):
        node = node.inputs[0].producer
    return node is not None and node.op in ops.CONVOLUTIONS
