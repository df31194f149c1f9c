"""What converting and inspecting both ask of the plugins first."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from moconv.conversion.destination import is_plain_name
from moconv.errors import ContractError, blaming
from moconv.formats import Frontend
from moconv.registry import Registry
from moconv.source import SourceModel
from moconv.source.extractor_table import ExtractorTable
from moconv.source.extractors import Extractor


def load(
    frontend: Frontend, path: Path, options: Mapping[str, Any], registry: Registry
) -> SourceModel:
    """The model as its frontend reads it."""
    frontend.check_options(options)
    if frontend.is_extensible:
        options = {**options, "extensions": registry.collect("extend", object, frontend.name)}
    with blaming(registry.plugin_of(frontend)):
        model = frontend.load(path, **options)
        if not isinstance(model, SourceModel):
            raise ContractError(f"its `load` returns a {type(model).__name__}, not a SourceModel.")
        if not is_plain_name(model.name or "model"):
            raise ContractError(f"it names its output {model.name!r}, which is a path.")
    return model


def extractor_table(registry: Registry, framework: str) -> ExtractorTable:
    return ExtractorTable(registry.collect("extract", Extractor, framework))
