"""Extractors: one function for each source operator, whose signature says what it accepts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from inspect import signature
from types import NoneType
from typing import Any, NamedTuple, TypeAlias, TypeGuard, TypeVar, get_args

from moconv.errors import ContractError, ConversionError
from moconv.graph import Value
from moconv.source.annotations import as_annotated, conforms, expected
from moconv.source.records import Input, SourceGraph, SourceNode

Extracted: TypeAlias = Sequence[Value | None] | SourceGraph
Function = TypeVar("Function", bound=Callable[..., Value | Extracted])


class _Signature(NamedTuple):
    required_inputs: list[str]
    named_inputs: int
    takes_more: bool
    attributes: dict[str, Any]
    required_attributes: frozenset[str]
    takes_node: bool
    takes_any_attribute: bool
    takes_gaps: bool


class _Traits(NamedTuple):
    since: int
    passes_on: Callable[..., Any] | None
    overrides: bool
    by_name: bool
    is_internal: bool


class Extractor:
    """Inputs arrive by position and attributes by keyword, checked against their annotations.

    An attribute that the function does not name is refused, unless it takes `**attributes` and
    checks them itself. A keyword called `node` gets the source record. In place of values, the
    function may return a source graph that computes them from the node's inputs.
    """

    def __init__(self, operator: str, function: Callable[..., Any], traits: _Traits) -> None:
        self.operator = operator
        self.function = function
        self.since, self._passes_on, self.overrides, self._by_name, self.is_internal = traits

    @property
    def family(self) -> str:
        """The name of the function's module, from below the package `extractors` if it has one."""
        return self.function.__module__.rpartition("extractors.")[2].replace(".", " ")

    @cached_property
    def _signature(self) -> _Signature:
        parameters = signature(self.function, eval_str=True).parameters.values()
        plain = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        keywords = {p.name: p for p in plain if self._by_name or p.kind is p.KEYWORD_ONLY}
        inputs = [p for p in plain if p.name not in keywords]
        takes_node = keywords.pop("node", None) is not None
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
        if self._passes_on:
            passed = signature(self._passes_on, eval_str=True).parameters.values()
            keywords |= {p.name: p for p in passed if self._by_name or p.kind is p.KEYWORD_ONLY}
        others = [p for p in parameters if p.kind is p.VAR_POSITIONAL]
        return _Signature(
            [p.name for p in inputs if p.default is p.empty],
            len(inputs),
            bool(others),
            {name: p.annotation for name, p in keywords.items()},
            frozenset(name for name, p in keywords.items() if p.default is p.empty),
            takes_node,
            takes_any and not self._passes_on,
            not others or NoneType in get_args(others[0].annotation),
        )

    def __call__(
        self, node: SourceNode, inputs: list[Value | None], attributes: Mapping[str, Any]
    ) -> Extracted:
        if self._by_name:
            attributes, inputs = {k: _resolved(x, inputs) for k, x in attributes.items()}, []
        self._check_inputs(inputs)
        keywords = self._checked_attributes(attributes)
        if self._signature.takes_node:
            keywords["node"] = node
        outputs = self.function(*inputs, **keywords)
        if isinstance(outputs, Value):
            return (outputs,)
        if isinstance(outputs, SourceGraph) or _are_values(outputs):
            return outputs
        raise ContractError(
            f"its extractor of {self.operator} returns {outputs!r:.80}. Return a Value for each "
            "output; `moconv.graph.constant` makes one of an array."
        )

    def check(self, node: SourceNode) -> None:
        """What can be told without its inputs' values."""
        self._check_inputs([name or None for name in node.inputs if not self._by_name])
        self._checked_attributes(node.attributes)

    def _check_inputs(self, inputs: list[Any]) -> None:
        required, named, takes_more = self._signature[:3]
        while inputs and inputs[-1] is None:
            inputs.pop()
        if len(inputs) > named and not takes_more:
            raise ConversionError(f"it has {len(inputs)} inputs, but at most {named} are supported")
        further = () if self._signature.takes_gaps else range(named, len(inputs))
        for at in (*range(len(required)), *further):
            if at >= len(inputs) or inputs[at] is None:
                name = repr(required[at]) if at < len(required) else at
                raise ConversionError(f"its input {name} is missing")

    def _checked_attributes(self, attributes: Mapping[str, Any]) -> dict[str, Any]:
        """The attributes as the function asks for them."""
        accepted = self._signature.attributes
        if self._signature.takes_any_attribute:
            accepted = dict.fromkeys(attributes, Any) | accepted
        for name, value in attributes.items():
            if name not in accepted:
                raise ConversionError(f"the attribute {name!r} is not supported")
            if not conforms(value, accepted[name]):
                raise ConversionError(
                    f"the attribute {name!r} is {value!r:.80}; expected {expected(accepted[name])}"
                )
        if missing := self._signature.required_attributes.difference(attributes):
            raise ConversionError(f"the attribute {min(missing)!r} is missing")
        return {name: as_annotated(x, accepted[name]) for name, x in attributes.items()}


def _are_values(outputs: object) -> TypeGuard[Sequence[Value | None]]:
    return isinstance(outputs, Sequence) and all(x is None or isinstance(x, Value) for x in outputs)


def _resolved(value: object, inputs: Sequence[Value | None]) -> object:
    if isinstance(value, Input):
        return inputs[value.position]
    return tuple([_resolved(x, inputs) for x in value]) if type(value) is tuple else value


class Extractors:
    """A plugin's collection of extractors, and the decorator that adds to it."""

    def __init__(self, by_name: bool = False) -> None:
        """With `by_name`, every parameter is an attribute, and an `Input` in one is that value."""
        self._extractors: list[Extractor] = []
        self._by_name = by_name

    def __call__(
        self,
        *operators: str,
        since: int = 1,
        passes_on: Callable[..., Any] | None = None,
        override: bool = False,
        internal: bool = False,
    ) -> Callable[[Function], Function]:
        """`since` is the operator's first version that the function is right for.

        `passes_on` gets its `**attributes`, and says by its keywords which those are.
        `override` takes the operator from another plugin.
        `internal` keeps an operator that the reader makes up out of `moconv ops`.
        """

        def add(function: Function) -> Function:
            traits = _Traits(since, passes_on, override, self._by_name, internal)
            self._extractors += [Extractor(operator, function, traits) for operator in operators]
            return function

        return add

    def each(
        self, formulas: Mapping[str, object], *, since: int = 1, prefix: str = ""
    ) -> Callable[[Function], Function]:
        """For operators that differ only in a formula, which the function takes first."""

        def add(function: Function) -> Function:
            for operator, formula in formulas.items():
                bound = partial(function, formula)
                bound.__module__ = function.__module__
                self(prefix + operator, since=since)(bound)
            return function

        return add

    def __iter__(self) -> Iterator[Extractor]:
        return iter(self._extractors)
