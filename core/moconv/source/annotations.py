"""Checks an attribute's value against the annotation of the parameter that takes it."""

from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from moconv.graph import Value
from moconv.source.records import Input, SourceGraph

Item = TypeVar("Item", bound=float | None)
_TYPE_WORDS = {int: "integer", float: "number", str: "text", bool: "flag (0 or 1)", Value: "tensor"}


def conforms(value: object, annotation: Any) -> bool:
    if type(value) is annotation or annotation in (Parameter.empty, Any):
        return True
    if isinstance(value, SourceGraph | Input):  # it is yet to become a Body or a Value
        return True
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return value in arguments
    if origin in (Union, UnionType):
        return any(conforms(value, argument) for argument in arguments)
    if origin is tuple:
        return isinstance(value, tuple) and all(conforms(item, arguments[0]) for item in value)
    if annotation in (bool, float) and isinstance(value, int):
        return annotation is float or value in (0, 1)
    return isinstance(value, origin or annotation)


def expected(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return "one of " + ", ".join(map(repr, arguments))
    if origin in (Union, UnionType):
        return " or ".join(expected(argument) for argument in arguments if argument is not NoneType)
    if origin is tuple:
        return f"a list, each {expected(arguments[0])}"
    return f"of type {_TYPE_WORDS.get(annotation, annotation.__name__)}"


def listed(value: Item | tuple[Item, ...]) -> tuple[Item, ...]:
    """An attribute that may be one number or several."""
    return value if isinstance(value, tuple) else (value,)
