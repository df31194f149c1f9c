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


class Saving(NamedTuple):
    """What `save` does unless it is told otherwise."""

    folder: Path | None = None
    file: Path | None = None
    name: str | None = None
    compress_to_fp16: bool = False

    @classmethod
    def of(
        cls,
        folder: str | PathLike[str] | None,
        folder_or_file: str | PathLike[str] | None,
        name: str | None,
        compress_to_fp16: bool,
    ) -> "Saving":
        if name is not None and (Path(name).name != name or name in ("", "..")):
            raise UsageError(f"--model-name takes a name, not the path {name!r}. Use -o for that.")
        if folder_or_file is None:
            return cls(None if folder is None else Path(folder), None, name, compress_to_fp16)
        refuse_several(folder, folder_or_file)
        path = Path(folder_or_file)
        if path.is_dir() or os.fspath(folder_or_file).endswith(("/", os.sep)):
            return cls(path, None, name, compress_to_fp16)
        return cls(None, path, name, compress_to_fp16)

    def path(self, name: str, suffixes: Container[str]) -> Path:
        """A file that has none of the formats' suffixes becomes an IR."""
        if self.file is None:
            return (self.folder or Path()) / f"{name}.xml"
        is_named = self.file.suffix.lower() in suffixes
        return self.file if is_named else self.file.with_name(f"{self.file.name}.xml")
