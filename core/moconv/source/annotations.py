"""Checks an attribute's value against the annotation of the parameter that takes it."""

from collections.abc import Sequence
from inspect import Parameter
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from moconv.graph import Value
from moconv.source.records import Input, SourceGraph

Item = TypeVar("Item", bound=float | None)
_SEQUENCES = (tuple, list, Sequence)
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
    if (origin or annotation) in _SEQUENCES:
        item = arguments[0] if arguments else Any
        return isinstance(value, tuple | list) and all(conforms(x, item) for x in value)
    if annotation in (bool, float) and isinstance(value, int):
        return annotation is float or value in (0, 1)
    return isinstance(value, origin or annotation)


def as_annotated(value: Any, annotation: Any) -> Any:
    """A value that conforms, in the annotated type. Files have 0 and 1 for flags, and one kind of
    list."""
    if annotation is bool:
        return bool(value)
    if type(value) not in (tuple, list):
        return value
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return as_annotated(value, next(x for x in arguments if conforms(value, x)))
    kind = origin or annotation
    return kind(value) if kind in (tuple, list) else value


def expected(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return "one of " + ", ".join(map(repr, arguments))
    if origin in (Union, UnionType):
        return " or ".join(expected(argument) for argument in arguments if argument is not NoneType)
    if (origin or annotation) in _SEQUENCES:
        return f"a list, each {expected(arguments[0])}" if arguments else "a list"
    return f"of type {_TYPE_WORDS.get(annotation, annotation.__name__)}"


def listed(value: Item | tuple[Item, ...]) -> tuple[Item, ...]:
    """An attribute that may be one number or several."""
    return value if isinstance(value, tuple) else (value,)
