"""Turns the branches and the frames of a TF1 graph into If and While records with bodies."""

from collections.abc import Container, Hashable, Sequence
from typing import TypeAlias

from moconv import ConversionError
from moconv.source import Port, SourceGraph, SourceNode, inverted, reachable
from moconv_tf import operators
from moconv_tf.records import Records
from moconv_tf.scopes import Scope, Scopes, uses_scopes
from moconv_tf.tracing import alias, ancestors, refusal, through_identities

Placed: TypeAlias = Sequence[tuple[SourceNode, Scope]]


def nested(records: Records, fed: Container[str], outputs: Sequence[str]) -> list[SourceNode]:
    """What is fed cannot decide a branch in advance."""
    nodes = _refusing_assignments(records)
    if not uses_scopes(nodes):
        return nodes
    scopes, needed = Scopes(nodes, records, fed), ancestors(nodes, outputs)
    placed = [
        (node, scope) for node, scope in scopes.placed if not needed.keys().isdisjoint(node.outputs)
    ]
    return _nest(placed, 0, scopes)


def _refusing_assignments(records: Records) -> list[SourceNode]:
    """A result that waits for a variable to change would differ from call to call."""
    changing = [node.name for node in records.nodes if operators.changes_a_variable(node.operator)]
    waiting = inverted(records.controls.items())
    after = reachable(changing, lambda name: waiting.get(name, ())).keys() - changing
    reason = ConversionError(
        "it waits for a variable to change, and state is not supported", "Export it for inference."
    )
    return [
        refusal(node.name, reason, node.outputs)._replace(inputs=node.inputs)
        if node.name in after
        else node
        for node in records.nodes
    ]


def _nest(placed: Placed, depth: int, scopes: Scopes) -> list[SourceNode]:
    """All of these nodes share their first `depth` levels."""

    def is_deeper(tensor: str) -> bool:
        return len(scopes.of_tensor.get(tensor) or ()) > depth

    nodes, inner = [], []
    for node, scope in placed:
        closes = node.operator in ("Merge", "Exit") and any(map(is_deeper, node.inputs))
        if closes or len(scope) > depth:
            inner.append((node, scope))
        else:
            nodes.append(node)
    for group in _groups(inner, depth, scopes):
        closing = [node for node, scope in group if len(scope) == depth]
        within = [(node, scope) for node, scope in group if len(scope) > depth]
        if closing and closing[0].operator == "Exit":
            nodes += _while(closing, within, depth, scopes)
        elif closing:
            nodes += _if(closing, within, depth, scopes)
    return nodes


def _groups(placed: Placed, depth: int, scopes: Scopes) -> list[Placed]:
    """A frame is one group. Conditionals may share a predicate, so edges tell them apart."""
    links: dict[Hashable, list[Hashable]] = {}
    for at, (node, scope) in enumerate(placed):
        touched = (*node.inputs, *node.outputs, *(level.key for level in scope[depth:]))
        tensors = [x for x in touched if len(scopes.of_tensor.get(x) or ()) > depth]
        frames = [level for level in scope[depth : depth + 1] if level.side is None]
        links[at] = [*tensors, *frames]
        for link in links[at]:
            links.setdefault(link, []).append(at)
    groups: list[Placed] = []
    seen: set[Hashable] = set()
    for at in range(len(placed)):
        if at not in seen:
            found: dict[Hashable, None] = reachable([at], links.__getitem__)
            seen.update(found)
            groups.append([placed[x] for x in sorted(x for x in found if isinstance(x, int))])
    return groups


def _if(merges: list[SourceNode], within: Placed, depth: int, scopes: Scopes) -> list[SourceNode]:
    sides = [{(scopes.of_tensor.get(x) or ())[depth:]: x for x in merge.inputs} for merge in merges]
    levels = {level for side in sides for level in side}
    is_pair = len(levels) == 2 and all(len(level) == 1 for level in levels)
    if not is_pair or len({level[0].key for level in levels}) > 1 or min(map(len, sides)) < 2:
        reason = ConversionError("it does not join the two sides of one Switch")
        return [refusal(merge.name, reason, merge.outputs) for merge in merges]
    bodies = {}
    for key, level in zip(("else_branch", "then_branch"), sorted(levels), strict=True):
        branch = [(node, scope) for node, scope in within if scope[depth] == level[0]]
        outputs = [side[level] for side in sides]
        bodies[key] = SourceGraph(_nest(branch, depth + 1, scopes), (), outputs, {})
    outputs = [merge.outputs[0] for merge in merges]
    return [SourceNode(merges[0].name, "If", [level[0].key], outputs, bodies)]


def _while(exits: list[SourceNode], within: Placed, depth: int, scopes: Scopes) -> list[SourceNode]:
    """Each variable is Merge(Enter, NextIteration), and then a Switch to its Exit or the body."""
    producers = {
        name: node for node, scope in within if len(scope) == depth + 1 for name in node.outputs
    }

    def behind(names: Sequence[str], operator: str) -> list[str]:
        found = (producers[x] for x in names if x in producers)
        return [node.inputs[0] for node in found if node.operator == operator and node.inputs]

    merges = [node for name, node in producers.items() if name == node.outputs[0]]
    merges = [node for node in merges if behind(node.inputs, "NextIteration")]
    carried = [merge.outputs[0] for merge in merges]
    initial = [x for merge in merges for x in behind(merge.inputs, "Enter")]
    following = [x for merge in merges for x in behind(merge.inputs, "NextIteration")]
    leaving = [x for exit in exits for x in behind(exit.inputs, "Switch") if x in carried]
    tests = behind(list(producers), "LoopCond")
    if not (
        len(tests) == 1
        and len(leaving) == len(exits)
        and len(initial) == len(following) == len(carried)
    ):
        reason = ConversionError("it does not end a while loop")
        return [refusal(exit.name, reason, exit.outputs) for exit in exits]

    steps: list[tuple[SourceNode, Scope]] = []
    for node, scope in within:
        if len(scope) == depth + 1 and node.operator in ("Enter", "Switch") and node.inputs:
            steps += [(alias(name, node.inputs[0]), scope) for name in node.outputs]
        elif node.outputs[0] not in carried:
            steps.append((node, scope))
    variables = zip(carried, initial, following, strict=True)
    return _loop(exits, leaving, _nest(steps, depth + 1, scopes), tests, list(variables))


def _loop(
    exits: Sequence[SourceNode],
    leaving: Sequence[str],
    nodes: list[SourceNode],
    tests: Sequence[str],
    variables: Sequence[tuple[str, str, str]],
) -> list[SourceNode]:
    """A variable is a name, its first value and its next. One that never changes is captured."""
    producers = {name: node for node in nodes for name in node.outputs}
    kept = {x: first for x, first, after in variables if through_identities(after, producers) == x}
    changing = [variable for variable in variables if variable[0] not in kept]
    nodes, ports = [*nodes, *map(alias, kept, kept.values())], [Port(x) for x, _, _ in changing]
    bodies = {
        "cond": SourceGraph(nodes, ports, tests, {}),
        "body": SourceGraph(nodes, ports, [after for _, _, after in changing], {}),
    }
    lasts = {x: f"{x}/last" for x, _, _ in changing}
    initial = [first for _, first, _ in changing]
    loop = SourceNode(exits[0].name, "While", initial, list(lasts.values()), bodies)
    results = [(lasts | kept)[x] for x in leaving]
    return [loop, *map(alias, [exit.outputs[0] for exit in exits], results)]
