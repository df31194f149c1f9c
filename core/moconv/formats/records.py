"""What a plugin declares in order to read or write a format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from moconv.errors import UsageError, suggestion
from moconv.formats.tables import advice_on_flag

if TYPE_CHECKING:
    from moconv.source import SourceModel


Operators: TypeAlias = Mapping[str, Set[str]]
"""Names, by family."""


class Option(NamedTuple):
    """A frontend's option: `--some-name` on the command line, `some_name` in Python.

    One whose type is `object` exists only in Python.
    """

    name: str
    help: str
    type: type = str
    metavar: str | None = None
    short: Sequence[str] = ()


class Runner(NamedTuple):
    """How `moconv verify` runs a model in a runtime.

    The script defines `run(model, inputs, outputs, options)`, which returns arrays by name, and
    leaves out those that it cannot give. It runs in a process of its own, without moconv. The
    options are the user's for the frontend. It gets these too, if it has them as keywords:

    - `files`: the path of each file that the frontend has read;
    - `metadata`: that of the converted model;
    - `facts`: what the frontend's `describe` returns.
    """

    name: str
    script: Path
    advice: str
    """What to do if the runtime is missing."""
    needs_its_python: bool = True
    keeps_state: bool = False
    """It has the keyword `earlier`: the inputs of calls to make first, on the same state."""
    has_shortcuts: bool = False
    """By default the runtime trades precision for speed, which the script turns off unless its
    keyword `default_settings` is true."""


class Confidence(Enum):
    """How sure a frontend is that a file is its own. The surest one gets it."""

    NO = 0
    GUESS = 1
    """It is a container that others use too, or it is claimed only in order to give advice."""
    LIKELY = 2
    """The content looks like the format."""
    CERTAIN = 3
    """For a frontend that has looked closer than another one that says LIKELY."""


class Frontend(NamedTuple):
    """A format that models can be read from."""

    name: str
    detect: Callable[[Path, bytes], Confidence | bool]
    """Takes the path and the file's first bytes; a folder has none. True stands for LIKELY."""
    load: Callable[..., SourceModel]
    """Takes the path, and as keywords those of its options that the user gave."""
    suffixes: Sequence[str] = ()
    """How its files' names end. That counts only where the content does not decide, so that damage
    is reported as such."""
    options: Sequence[Option] = ()
    listing: Callable[[Operators], Operators] = dict
    """What `moconv ops` shows, given the extractors' operators, for a reader that renames some."""
    runner: Runner | None = None
    describe: Callable[[Path], Mapping[str, Sequence[str]]] = lambda path: {}
    """What `moconv inspect` shows besides the graph."""
    export: Callable[..., Path | None] | None = None
    """Writes a live object to a file, or returns None if it is not this framework's. It takes the
    object, an empty folder, the inputs that the user has described, and its options as keywords."""

    is_extensible: bool = False
    """`load` gets the keyword `extensions`: what `extend` hooks give, each with its plugin."""

    def check_options(self, options: Mapping[str, Any]) -> None:
        accepted = [option.name for option in self.options]
        for name in options:
            if name not in accepted:
                hint = advice_on_flag(name) or suggestion(name, accepted)
                raise UsageError(f"the {self.name} frontend has no option {name!r}.{hint}")


class SaveOptions(NamedTuple):
    """How the user wants a model stored. The defaults are lossless."""

    compress_to_fp16: bool = False
    float64_as_float32: bool = False
    """The user accepts that a runtime computes in float32 where the model asks for float64."""
    compress_weights: str | None = None
    """`int8` or `int4`."""
    group_size: int | None = None

    def updated(self, **given: Any) -> SaveOptions:
        """With each option that is not None."""
        return self._replace(**{name: x for name, x in given.items() if x is not None}).checked()

    def checked(self) -> SaveOptions:
        """The same options, unless they make no sense."""
        kind, size = self.compress_weights, self.group_size
        if kind not in (None, "int8", "int4"):
            raise UsageError(f"--compress-weights takes int8 or int4, not {kind!r}")
        if size is not None and kind is None:
            raise UsageError("--group-size needs --compress-weights int8 or int4")
        if size is not None and not (
            isinstance(size, int) and size >= 16 and size.bit_count() == 1
        ):
            raise UsageError(f"--group-size takes a power of two from 16 up, not {size!r}")
        return self


class OutputFormat(NamedTuple):
    """A format that models can be saved in."""

    name: str
    suffixes: Sequence[str]
    """One for each file that it writes. The first is that of the file that users open."""
    write: Callable[..., None]
    """Takes the graph, the model's name, an empty binary file for each suffix, and as keywords
    the `paths` that these will have, the `SaveOptions` as `options`, and `advance`, which it calls
    with the bytes of each weight that it reads."""
    runner: Runner | None = None
    optional: int = 0
    """How many of the last files exist only if something is written to them."""
    decompress: Callable[..., Any] | None = None
    """Takes a `compression.quantized.Quantized` and its `Use`, and builds the floats that it stands
    for. The format's passes have run by then. Without it, `compress_weights` is refused."""
