"""Op declarations. Calling one builds a node."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, Unpack

from moconv.errors import ContractError, UnknownRankError, check_keywords
from moconv.graph.builder import build
from moconv.graph.dims import Shape
from moconv.graph.types import ElementType
from moconv.graph.values import Operand, Value

Outputs: TypeAlias = Sequence[tuple[ElementType, Shape]]


class Traits(TypedDict, total=False):
    """What a declaration may say besides its shape rule."""

    name: str
    """The IR layer type. The default is the rule's name."""
    opset: str
    """The opset that introduced this version of the op. An op without one has to be lowered."""
    type: int | str | ElementType
    """The output's type: that of the input at this position (0), of this attribute, or itself."""
    alike: slice
    """The inputs that share one type. Python numbers among them take that type."""
    fixed: Mapping[str, object]
    """Attributes that the IR spells out, and that are the same for every node."""
    spelling: Mapping[str, str]
    """The IR's names for attributes, where those are not Python names."""
    complete: Callable[[Sequence[Value], dict[str, Any]], None]
    """Fills in the attributes whose defaults depend on the inputs."""
    evaluate: Callable[..., Any]
    """The op in numpy, for folding. It may return None to decline."""
    partial: Callable[..., Any]
    """The same for small integer arrays that hold a `Range` for each unknown element."""
    reads_shape: bool
    """The numpy rule takes the input's dimensions in place of its elements."""
    reshapes: bool
    """The output is the first input's elements, in order, under another shape."""
    permutes: bool
    """The output is the first input with its axes in the order that the second gives."""
    elementwise: bool
    commutative: bool


class Declaration:
    """An op. Its rule takes the inputs, and the attributes as keywords with their defaults."""

    def __init__(self, rule: Callable[..., Any], traits: Traits) -> None:
        self.rule = rule
        self.traits = traits
        self.__doc__ = rule.__doc__
        self.defaults: dict[str, Any] = rule.__kwdefaults__ or {}
        self.name = traits.get("name", rule.__name__)
        self.opset = traits.get("opset")
        self.type = traits.get("type", 0)
        self.alike = traits.get("alike")
        self.fixed = traits.get("fixed", {})
        self.spelling = traits.get("spelling", {})
        self.complete = traits.get("complete")
        self.evaluate = traits.get("evaluate")
        self.partial = traits.get("partial")
        self.reads_shape = traits.get("reads_shape", False)
        self.reshapes = traits.get("reshapes", False)
        self.permutes = traits.get("permutes", False)
        self.elementwise = traits.get("elementwise", False)
        self.commutative = traits.get("commutative", False)

    def check(self) -> None:
        """Raise if the declaration has a mistake."""
        check_keywords(self.traits, Traits.__annotations__, f"the op {self.name}")
        if self.opset is not None and (not isinstance(self.opset, str) or self.opset.isdigit()):
            raise ContractError(
                f"the op {self.name} has opset={self.opset!r}. "
                f'Give the name that the IR has for it, as in opset="opset{self.opset}".'
            )

    def infer(self, inputs: Sequence[Value], attributes: Mapping[str, Any]) -> Outputs:
        raise NotImplementedError

    def _checked(self, shape: object) -> Shape:
        if isinstance(shape, tuple | list):
            return tuple(shape)
        if shape is not None:
            raise ContractError(f"the rule of {self.name} returns {shape!r:.80}, not a shape.")
        return None

    def __repr__(self) -> str:
        return f"<op {self.name}>"


class Op(Declaration):
    """An op with one output. Its rule returns the shape.

    A rule that asks for a rank which is unknown gives an output of unknown rank.
    """

    def infer(self, inputs: Sequence[Value], attributes: Mapping[str, Any]) -> Outputs:
        type = self.type
        if isinstance(type, int):
            type = inputs[type].type
        element_type = attributes[type] if isinstance(type, str) else type
        try:
            return ((element_type, self._checked(self.rule(*inputs, **attributes))),)
        except UnknownRankError:
            return ((element_type, None),)

    def __call__(self, *inputs: Operand, **attributes: Any) -> Value:
        return build(self, inputs, attributes)[0]


class MultiOp(Declaration):
    """An op with several outputs. Its rule returns the type and shape of each."""

    def infer(self, inputs: Sequence[Value], attributes: Mapping[str, Any]) -> Outputs:
        match outputs := self.rule(*inputs, **attributes):
            case [(ElementType(), _), *_] | []:
                return [(type, self._checked(shape)) for type, shape in outputs]
        raise ContractError(
            f"the rule of {self.name} returns {outputs!r:.80}, not a (type, shape) for each output."
        )

    def __call__(self, *inputs: Operand, **attributes: Any) -> Sequence[Value]:
        return build(self, inputs, attributes)


def op(**traits: Unpack[Traits]) -> Callable[[Callable[..., Shape]], Op]:
    """Declare an op by its shape rule."""
    return lambda rule: Op(rule, traits)


def multi_op(**traits: Unpack[Traits]) -> Callable[[Callable[..., Outputs]], MultiOp]:
    """Declare an op with several outputs, by a rule that gives the type and shape of each."""
    return lambda rule: MultiOp(rule, traits)
