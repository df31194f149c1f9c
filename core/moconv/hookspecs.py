"""The hooks that a plugin may implement. Each is called once for a conversion.

`framework` is the name of the frontend in use. A plugin returns nothing for frameworks that are
not its concern, and imports its heavy modules only for those that are.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from moconv.formats.records import Frontend, OutputFormat
    from moconv.graph import Declaration
    from moconv.rewriting.replacements import Replacement
    from moconv.source.extractors import Extractor

hookspec = pluggy.HookspecMarker("moconv")
hookimpl = pluggy.HookimplMarker("moconv")


@hookspec
def frontends() -> Iterable[Frontend] | None:
    """The model formats that this plugin reads."""


@hookspec
def output_formats() -> Iterable[OutputFormat] | None:
    """The formats that this plugin writes."""


@hookspec
def extract(framework: str) -> Iterable[Extractor] | None:
    """Extractors, each of which turns one source operator into ops."""


@hookspec
def infer(framework: str) -> Iterable[Declaration] | None:
    """The plugin's own ops, each declared by its shape and type rule."""


@hookspec
def replace_op(framework: str) -> Iterable[Replacement] | None:
    """Rewrites of every node of an op. This is how a plugin's own ops are lowered."""


@hookspec
def replace_pattern(framework: str) -> Iterable[Replacement] | None:
    """Rewrites of a matched subgraph, or of the whole graph."""


@hookspec
def extend(framework: str) -> Iterable[object] | None:
    """Additions of a kind that the frontend defines, such as families of language models."""
