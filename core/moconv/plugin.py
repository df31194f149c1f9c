"""What a plugin needs in order to write extractors and replacements.

A plugin's hook module itself imports only `moconv.hookimpl` and `moconv.formats`, which are light.
"""

from importlib import import_module
from pkgutil import walk_packages
from types import ModuleType

from moconv.rewriting.driver import in_all_graphs
from moconv.rewriting.options import Options
from moconv.rewriting.patterns import Constant, Pattern
from moconv.rewriting.replacements import (
    Placement,
    Replacement,
    body_replacement,
    graph_replacement,
    op_replacement,
    pattern_replacement,
)
from moconv.schedule import IfPresent
from moconv.source.annotations import listed
from moconv.source.extraction import Body
from moconv.source.extractors import Extractor, Extractors

__all__ = [
    "Body", "Constant", "Extractor", "Extractors", "IfPresent", "Options", "Pattern", "Placement",
    "Replacement", "body_replacement", "extractors_in", "graph_replacement", "in_all_graphs",
    "listed", "op_replacement", "pattern_replacement", "replacements_in",
]  # fmt: skip


def extractors_in(package: str) -> list[Extractor]:
    """Those of each module below a package, in which `extractor` is the module's collection."""
    return [x for module in _modules_in(package) for x in getattr(module, "extractor", ())]


def replacements_in(package: str) -> list[Replacement]:
    """The passes of each module below a package, by the module's name and then as declared."""
    members = (x for module in _modules_in(package) for x in vars(module).values())
    return list(dict.fromkeys(x for x in members if isinstance(x, Replacement)))


def _modules_in(package: str) -> list[ModuleType]:
    found = walk_packages(import_module(package).__path__, f"{package}.")
    return [import_module(name) for _, name, _ in found]
