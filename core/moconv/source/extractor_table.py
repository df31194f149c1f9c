"""Finds the extractor for a source node, among those of all plugins."""

from collections.abc import Iterable

from moconv.errors import ConversionError, PluginError
from moconv.source.extractors import Extractor
from moconv.source.records import SourceNode


class ExtractorTable:
    """All plugins' extractors for one framework."""

    def __init__(self, contributions: Iterable[tuple[str, Extractor]]) -> None:
        self._versions: dict[str, list[Extractor]] = {}
        self.owners: dict[str, str] = {}
        """The plugin that extracts each operator."""
        pairs = sorted(contributions, key=lambda pair: -pair[1].since)
        overridden = {extractor.operator for _, extractor in pairs if extractor.overrides}
        for plugin, extractor in pairs:
            if extractor.operator in overridden and not extractor.overrides:
                continue
            if (owner := self.owners.setdefault(extractor.operator, plugin)) != plugin:
                raise PluginError(
                    f"the plugins {owner!r} and {plugin!r} both extract {extractor.operator}. "
                    "Uninstall one of them, or have just one say override=True."
                )
            self._versions.setdefault(extractor.operator, []).append(extractor)

    def oldest(self) -> list[Extractor]:
        """One extractor for each operator."""
        return [versions[-1] for versions in self._versions.values()]

    def objection(self, node: SourceNode) -> str:
        """Why the node cannot be extracted, as far as its record tells."""
        if (extractor := self.find(node)) is None:
            return f"no plugin extracts it (version {node.version})"
        try:
            extractor.check(node)
        except ConversionError as error:
            return str(error)
        return ""

    def find(self, node: SourceNode) -> Extractor | None:
        """The newest extractor that is not newer than the node."""
        for extractor in self._versions.get(node.operator, ()):
            if extractor.since <= node.version:
                return extractor
        return None
