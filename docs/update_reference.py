"""Writes reference.md from the docstrings of `moconv.ops` and `moconv.lowerings`."""

import ast
import inspect
import pkgutil
import textwrap
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from moconv import lowerings, ops
from moconv.graph import Declaration
from moconv.graph.op import MultiOp

PAGE = Path(__file__).with_name("reference.md")
_WIDTH = 100
_INTRODUCTION = """\
# Ops and lowerings

This page lists what an extractor or a pass can call; [Writing plugins](plugins.md) shows how.
`make docs` writes it from the docstrings.

An op is one node, and is imported from `moconv.ops`. A lowering builds several, and is imported
from its own module. A parameter without a type is a `Value`, and so is a result without one. An op
also takes numbers, lists and arrays for its inputs.
"""


class Entry(NamedTuple):
    signature: str
    doc: str | None


def modules() -> Iterator[ModuleType]:
    for package in (ops, lowerings):
        yield package
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            yield import_module(found.name)


def entries(module: ModuleType) -> Iterator[Entry]:
    """Each public name that the module defines, and each public method."""
    statements = ast.parse(inspect.getsource(module)).body
    for statement, following in pairwise([*statements, None]):
        for name in _public_names(statement):
            if isinstance(defined := getattr(module, name), Declaration):
                yield _op(name, defined)
            elif isinstance(statement, ast.FunctionDef):
                yield _function(name, statement)
            elif isinstance(statement, ast.ClassDef):
                yield from _class(statement)
            else:
                is_type = isinstance(statement, ast.AnnAssign)
                shown = ast.unparse(statement).replace(": TypeAlias", "") if is_type else name
                yield Entry(shown, _text_of(following))


def _public_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            names = [name]
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            names = [item.id for item in ast.walk(target) if isinstance(item, ast.Name)]
        case _:
            names = []
    return [name for name in names if not name.startswith("_")]


def _text_of(statement: ast.stmt | None) -> str | None:
    """A string after an assignment is its docstring."""
    match statement:
        case ast.Expr(ast.Constant(str(text))):
            return inspect.cleandoc(text)
    return None


def _op(name: str, op: Declaration) -> Entry:
    """An op takes what its shape rule takes."""
    (rule,) = ast.parse(textwrap.dedent(inspect.getsource(op.rule))).body
    assert isinstance(rule, ast.FunctionDef)
    result = "Sequence[Value]" if isinstance(op, MultiOp) else "Value"
    return Entry(_signature(name, rule.args, result), inspect.getdoc(op.rule))


def _function(name: str, function: ast.FunctionDef) -> Entry:
    result = ast.unparse(function.returns or ast.Constant(None)).strip("'")
    is_property = "property" in map(ast.unparse, function.decorator_list)
    signature = f"{name}: {result}" if is_property else _signature(name, function.args, result)
    return Entry(signature, ast.get_docstring(function))


def _class(definition: ast.ClassDef) -> Iterator[Entry]:
    fields, notes = [], []
    for member, following in pairwise([*definition.body, None]):
        if isinstance(member, ast.AnnAssign):
            fields.append(ast.unparse(member))
            if note := _text_of(following):
                notes.append(f"\n`{ast.unparse(member.target)}`: {note}")
    doc = ast.get_docstring(definition)
    yield Entry(f"class {definition.name}({', '.join(fields)})", doc and doc + "".join(notes))
    for member in definition.body:
        if isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
            yield _function(f"{definition.name}.{member.name}", member)


def _signature(name: str, parameters: ast.arguments, result: str) -> str:
    for parameter in ast.walk(parameters):
        if isinstance(parameter, ast.arg) and parameter.annotation:
            is_value = ast.unparse(parameter.annotation) in ("Value", "Value | None")
            parameter.annotation = None if is_value else parameter.annotation
    listed = ast.unparse(parameters).removeprefix("self").removeprefix(", ")
    return f"{name}({listed})" if result == "Value" else f"{name}({listed}) -> {result}"


def _wrapped(signature: str) -> str:
    """Broken only after commas."""
    first, *others = signature.split(", ")
    lines = [first]
    for part in others:
        if len(f"{lines[-1]}, {part},") <= _WIDTH:
            lines[-1] += f", {part}"
        else:
            lines.append(f"        {part}")
    return ",\n".join(lines)


def _section(module: ModuleType) -> str:
    blocks = [
        f"{_wrapped(signature)}\n{textwrap.indent(doc or '', '    ')}\n"
        for signature, doc in entries(module)
    ]
    listing = "\n```text\n" + "\n".join(blocks) + "```\n" if blocks else ""
    return f"\n## `{module.__name__}`\n\n{inspect.getdoc(module)}\n{listing}"


def reference() -> str:
    return _INTRODUCTION + "".join(map(_section, modules()))


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8", newline="\n")
