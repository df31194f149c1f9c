"""How a pass is declared."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from inspect import getdoc, signature
from typing import Any, TypeAlias, TypedDict, Unpack

from moconv.errors import ContractError, check_keywords
from moconv.graph import Declaration, Graph, Node
from moconv.rewriting.driver import Equivalent, in_all_graphs, rewrite_nodes
from moconv.rewriting.options import Options
from moconv.rewriting.patterns import Pattern

_NO_OPTIONS = Options()


class Placement(TypedDict, total=False):
    """When a pass runs."""

    run_before: Sequence[str]
    run_after: Sequence[str]
    target: str
    """The output format that alone needs this pass. It then runs when the model is saved."""
    once: bool
    """Rewrite each node just once. By default, a pass is repeated until it changes nothing."""
    when: Callable[[Options], bool]
    """Whether to run at all."""


class Replacement:
    """A named pass, whose function maps the model's graph to an equivalent one."""

    def __init__(self, name: str, function: Callable[..., Any], placement: Placement) -> None:
        self.name = name
        self.function = function
        self.placement = placement
        self.run_before = placement.get("run_before", ())
        self.run_after = placement.get("run_after", ())
        self.target = placement.get("target")
        self.when = placement.get("when")

    @property
    def description(self) -> str:
        return getdoc(self.function) or ""

    def check(self) -> None:
        """Raise if the declaration has a mistake."""
        if not isinstance(self.name, str):
            raise ContractError(f"a pass needs a name first, but gets {self.name!r}.")
        subject = f"the pass {self.name!r}"
        check_keywords(self.placement, Placement.__annotations__, subject)
        for keyword, names in (("run_before", self.run_before), ("run_after", self.run_after)):
            if not isinstance(names, list | tuple | set | frozenset) or not all(
                isinstance(name, str) for name in names
            ):
                raise ContractError(
                    f"{subject} has {keyword}={names!r}. Give a list of names, as in ['lowered']."
                )
        if self.when is not None and not callable(self.when):
            raise ContractError(
                f"{subject} has when={self.when!r}. Give a function of the options."
            )

    def apply(self, graph: Graph, options: Options = _NO_OPTIONS) -> Graph:
        """The rewritten graph. The old one stays as it was."""
        return self._rewrite(graph, options)

    def _rewrite(self, graph: Graph, options: Options) -> Graph:
        result = self._function_with(options)(graph)
        if not isinstance(result, Graph):
            raise ContractError(f"the pass {self.name!r} returns {result!r:.80}, not a Graph.")
        return result

    def _function_with(self, options: Options) -> Callable[..., Any]:
        return partial(self.function, options=options) if self._reads_options else self.function

    @cached_property
    def _reads_options(self) -> bool:
        return "options" in signature(self.function).parameters


class _BodyReplacement(Replacement):
    def apply(self, graph: Graph, options: Options = _NO_OPTIONS) -> Graph:
        return in_all_graphs(graph, partial(self._rewrite, options=options))


class _NodeReplacement(_BodyReplacement):
    def __init__(
        self,
        name: str,
        ops: Sequence[Declaration],
        pattern: Pattern | None,
        function: Callable[..., Equivalent],
        placement: Placement,
    ) -> None:
        super().__init__(name, function, placement)
        self._ops = ops
        self._pattern = pattern

    def check(self) -> None:
        super().check()
        if not self._ops or not all(isinstance(op, Declaration) for op in self._ops):
            raise ContractError(
                f"the pass {self.name!r} is for {list(self._ops)}. Give ops, such as ops.Add."
            )

    def _rewrite(self, graph: Graph, options: Options) -> Graph:
        def rewrite(node: Node, graph: Graph) -> Equivalent:
            bound = self._pattern.match(node, graph) if self._pattern else {}
            return None if bound is None else self._function_with(options)(node, **bound)

        return rewrite_nodes(
            graph, self._ops, rewrite, self.name, self.placement.get("once", False)
        )


OfNodes: TypeAlias = Callable[[Callable[..., Equivalent]], Replacement]
OfGraphs: TypeAlias = Callable[[Callable[..., Graph]], Replacement]


def op_replacement(name: str, *ops: Declaration, **placement: Unpack[Placement]) -> OfNodes:
    """Declare a function that rewrites a node of one of these ops."""
    return lambda function: _NodeReplacement(name, ops, None, function, placement)


def pattern_replacement(name: str, pattern: Pattern, **placement: Unpack[Placement]) -> OfNodes:
    """Declare a function that takes a match's last node, and the bound values as keywords."""
    return lambda function: _NodeReplacement(name, [pattern.op], pattern, function, placement)


def graph_replacement(name: str, **placement: Unpack[Placement]) -> OfGraphs:
    """Declare a function that rewrites the model's graph."""
    return lambda function: Replacement(name, function, placement)


def body_replacement(name: str, **placement: Unpack[Placement]) -> OfGraphs:
    """Declare a function that rewrites one graph. It gets each body, and then the model's graph."""
    return lambda function: _BodyReplacement(name, function, placement)
