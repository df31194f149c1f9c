"""Where a model is saved, and under which name."""

import os
from collections.abc import Container
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from moconv.errors import UsageError


def refuse_several(*destinations: object) -> None:
    if sum(destination is not None for destination in destinations) > 1:
        raise UsageError("give only one of -o, --output-dir and --output-model")


def is_plain_name(name: str) -> bool:
    """Whether a file of this name lies in the folder that it is joined to."""
    return Path(name).name == name and name not in ("", "..")


def name_of(source: Path) -> str:
    """A file's name without its suffix. A folder has none, whatever dots are in its name."""
    return Path(os.path.normpath(source.absolute())).name if source.is_dir() else source.stem


class Destination(NamedTuple):
    """Where `save` writes unless it is told otherwise."""

    folder: Path | None = None
    file: Path | None = None
    name: str | None = None

    @classmethod
    def of(
        cls,
        folder: str | PathLike[str] | None,
        folder_or_file: str | PathLike[str] | None,
        name: str | None,
    ) -> "Destination":
        if name is not None and not is_plain_name(name):
            raise UsageError(f"--model-name takes a name, not the path {name!r}. Use -o for that.")
        if folder_or_file is None:
            return cls(None if folder is None else Path(folder), None, name)
        refuse_several(folder, folder_or_file)
        path = Path(folder_or_file)
        if path.is_dir() or os.fspath(folder_or_file).endswith(("/", os.sep)):
            return cls(path, None, name)
        return cls(None, path, name)

    def path(self, name: str, suffixes: Container[str]) -> Path:
        """A file that has none of the formats' suffixes becomes an IR."""
        if self.file is None:
            return (self.folder or Path()) / f"{name}.xml"
        is_named = self.file.suffix.lower() in suffixes
        return self.file if is_named else self.file.with_name(f"{self.file.name}.xml")
