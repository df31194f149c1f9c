"""Finds a model's files, and reads those that are JSON."""

import json
from pathlib import Path
from typing import Any

from moconv import ConversionError
from moconv.companions import confined
from moconv.errors import damaged, within
from moconv.graph import SourceFile

LARGEST_JSON = 100_000_000
"""Bytes. That is safetensors' own limit for a header."""


class Folder:
    """It remembers each file that was asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path if path.is_dir() else path.parent
        self.files: dict[str, SourceFile] = {}
        if not self.has("config.json"):
            raise ConversionError(
                "there is no config.json beside it", advice="Download the model's whole folder."
            )

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def file(self, name: str) -> SourceFile:
        """A link may lead only to where config.json really lies, as in the hub's cache."""
        if name not in self.files:
            if not self.has(name):
                raise ConversionError(f"{name!r} is missing", advice="Download it into the folder.")
            self.files[name] = SourceFile(confined(self.path / name, self.path / "config.json"))
        return self.files[name]

    def json(self, name: str) -> dict[str, Any]:
        file = self.file(name)
        with within(repr(name)):
            if file.size > LARGEST_JSON:
                raise ConversionError("it is larger than 100 MB", advice="Download it again.")
            return json_object(file.read())


def json_object(text: bytes) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise damaged(str(error)) from error
    if not isinstance(content, dict):
        raise damaged("it is no JSON object")
    return content
