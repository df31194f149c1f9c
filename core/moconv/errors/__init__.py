"""The errors that users see. Anything else that escapes is a bug in moconv or in a plugin."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager


class MoconvError(Exception):
    """Base of every error that moconv raises on purpose."""


class ConversionError(MoconvError):
    """The model cannot be converted, or the result cannot be written.

    An extractor or a shape rule states only the cause; the file and the node are added for it.
    `advice` is a sentence with the next step. Without it, the user gets a general one.
    """

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(f"{cause}. {advice}" if advice else cause)
        self.cause, self.advice = cause, advice


class UnsupportedError(ConversionError):
    """The outputs depend on operators that no installed plugin extracts."""


class OutputError(ConversionError):
    """The model cannot be written in this format, or to this place."""


class ShapeError(ConversionError):
    """The shapes of an op's inputs do not fit each other."""


class UnknownRankError(ConversionError):
    """Something needs a tensor's number of axes, and that is not known."""

    def __init__(self) -> None:
        super().__init__(
            "a tensor's number of axes is not known before the model runs",
            advice='If an input lacks its shape, give it, as in --input "name[1,3,?,?]"; '
            "else cut the graph before this node.",
        )


class UsageError(MoconvError):
    """An option is malformed, or does not fit the model."""


class PluginError(MoconvError):
    """The installed plugins contradict each other or break the plugin contract."""


class ContractError(PluginError):
    """A plugin's mistake, raised where its name is not known. `blaming` adds that."""

    def by(self, plugin: str) -> PluginError:
        return PluginError(f"the plugin {plugin!r} has a mistake: {self}")


class VerificationError(MoconvError):
    """A runtime cannot run the model, so nothing was compared."""


@contextmanager
def explaining(failure: str, kind: type[ConversionError] = ConversionError) -> Iterator[None]:
    """Says what failed in front of the cause, and makes our own errors of the system's."""
    try:
        yield
    except ConversionError as error:
        kind = UnsupportedError if isinstance(error, UnsupportedError) else kind
        raise kind(f"{printable(failure)}: {error.cause}", error.advice) from error
    except OSError as error:
        file = (
            f" ({error.filename})" if error.filename and str(error.filename) not in failure else ""
        )
        raise kind(printable(f"{failure}: {error.strerror or error}{file}")) from error
    except MemoryError as error:
        raise kind(f"{printable(failure)}: there is not enough memory.") from error


@contextmanager
def within(place: object) -> Iterator[None]:
    """Names the part of a model in which a ConversionError arises."""
    try:
        yield
    except ConversionError as error:
        raise ConversionError(f"{place}: {error.cause}", error.advice) from error


@contextmanager
def blaming(plugin: str) -> Iterator[None]:
    """Names the plugin in which a ContractError arises."""
    try:
        yield
    except ContractError as error:
        raise error.by(plugin) from error


def check_keywords(given: Iterable[str], accepted: Collection[str], subject: str) -> None:
    """For declarations whose keywords are a TypedDict, which Python itself does not check."""
    for keyword in given:
        if keyword not in accepted:
            hint = suggestion(keyword, accepted) or f" It takes {', '.join(accepted)}."
            raise ContractError(f"{subject} has the unknown keyword {keyword!r}.{hint}")


def damaged(cause: str) -> ConversionError:
    return ConversionError(
        f"the file is damaged, cut short or nested too deeply ({cause})",
        advice="Download or export it again.",
    )


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the closest choices; empty when none is close."""
    import difflib

    close = difflib.get_close_matches(name, list(choices))
    return f" Did you mean {' or '.join(map(repr, close))}?" if close else ""


def printable(text: str) -> str:
    """Escape control characters, so that a name from a model cannot drive a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
