"""What openvino-genai and optimum expect beside the model: its configs and its tokenizer."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from moconv import ConversionError
from moconv.errors import printable
from moconv_hf.files.folder import Folder

_VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json")
_COPIED = (
    "config.json", "generation_config.json", "tokenizer_config.json", *_VOCABULARIES, "merges.txt",
    "special_tokens_map.json", "added_tokens.json", "chat_template.jinja", "chat_template.json",
)  # fmt: skip
_TOKENIZER_IRS = [
    f"openvino_{x}{y}" for x in ("tokenizer", "detokenizer") for y in (".xml", ".bin")
]
_OFFLINE = {"CI": "true", "HF_HUB_OFFLINE": "1"}  # CI keeps OpenVINO's usage statistics off
_LONGEST_MESSAGE = 300

Readers = Mapping[str, Callable[[], bytes]]


class SideFiles:
    def __init__(self, folder: Folder, wants_tokenizer: bool) -> None:
        self._files = {name: folder.file(name) for name in _COPIED if folder.has(name)}
        self.notes = [note] if wants_tokenizer and (note := self._obstacle()) else []
        self._converts_tokenizer = wants_tokenizer and not self.notes

    def _obstacle(self) -> str | None:
        if self._files.keys().isdisjoint(_VOCABULARIES):
            return "The folder has no tokenizer, so the model takes only token ids."
        if not (find_spec("openvino_tokenizers") and find_spec("transformers")):
            return (
                "openvino-genai needs the tokenizer's IRs for text. To get them, run: "
                'pip install ".[tokenizers]"'
            )
        return None

    @contextmanager
    def opened(self, format: str) -> Iterator[Readers]:
        """Every name is listed, so that no file of an earlier model stays in the folder."""
        copies: dict[str, Callable[[], bytes]] = dict.fromkeys(_COPIED, bytes)
        copies |= {name: file.read for name, file in self._files.items()}
        if format != "ir":
            yield {}
        elif not self._converts_tokenizer:
            yield copies | dict.fromkeys(_TOKENIZER_IRS, bytes)
        else:
            with self._tokenizer_irs() as irs:
                yield copies | irs

    @contextmanager
    def _tokenizer_irs(self) -> Iterator[dict[str, Callable[[], bytes]]]:
        """A second process makes them while the weights stream. It sees only the checked files."""
        with tempfile.TemporaryDirectory(prefix="moconv-") as name:
            folder = Path(name)
            for file_name, file in self._files.items():
                (folder / file_name).write_bytes(file.read())
            command = [sys.executable, "-P", str(Path(__file__).with_name("tokenizer.py")), name]
            with (
                (folder / "log").open("wb") as log,
                subprocess.Popen(
                    command, stdout=log, stderr=log, env=os.environ | _OFFLINE
                ) as child,
            ):
                try:
                    yield {x: partial(_result, child, folder / x) for x in _TOKENIZER_IRS}
                finally:
                    child.kill()


def _result(child: "subprocess.Popen[bytes]", path: Path) -> bytes:
    if child.wait():
        lines = path.with_name("log").read_text(errors="replace").strip().splitlines()
        said = lines[-1][:_LONGEST_MESSAGE] if lines else f"status {child.returncode}"
        raise ConversionError(
            printable(f"openvino-tokenizers cannot convert the tokenizer ({said})"),
            advice="Add --no-tokenizer to convert the model without it.",
        )
    return path.read_bytes()
