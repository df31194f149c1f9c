"""The errors that users see. Anything else that escapes is a bug in moconv or in a plugin."""

from collections.abc import Iterable


class MoconvError(Exception):
    """Base of every error that moconv raises on purpose."""


class ConversionError(MoconvError):
    """The model cannot be converted, or the result cannot be written.

    An extractor or a shape rule states only the cause; the file and the node are added for it.
    """


class UnknownRankError(ConversionError):
    """Something needs a tensor's number of axes, and that is not known."""

    def __init__(self) -> None:
        super().__init__(
            "a tensor's number of axes is not known before the model runs. If an input lacks its "
            'shape, give it, as in --input "name[1,3,?,?]"; else cut the graph before this node.'
        )


class UsageError(MoconvError):
    """An option is malformed, or does not fit the model."""


class PluginError(MoconvError):
    """The installed plugins contradict each other or break the plugin contract."""


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choices; empty when none is close."""
    import difflib

    close = difflib.get_close_matches(name, list(choices))
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""


def printable(text: str) -> str:
    """Escape control characters, so that a name from a model cannot drive a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
