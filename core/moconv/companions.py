"""Finds the files that go with a model's own, and keeps links from leading to any others."""

from collections.abc import Callable, Sequence
from pathlib import Path

from moconv.errors import ConversionError


def companions(
    path: Path,
    suffix: str,
    model_name: Callable[[Path], str] = lambda path: path.stem.lower(),
    fits: Callable[[Path], bool] = Path.is_file,
) -> list[Path]:
    """The files of the same model name, or else all of their kind; beside a link or its target."""

    def beside(place: Path) -> list[Path]:
        files = sorted(place.parent.iterdir())
        return [f for f in files if f.suffix.lower() == suffix and f.is_file() and fits(f)]

    places = (path, path.resolve())
    named = [[f for f in beside(p) if model_name(f) == model_name(p)] for p in places]
    return next(filter(None, [*named, *map(beside, reversed(places))]), [])


def only(paths: Sequence[Path], model: Path, advice: str) -> Path | None:
    """The one companion among these candidates, `confined` to the model's folder."""
    if len(paths) > 1:
        names = ", ".join(repr(path.name) for path in paths[:8])
        raise ConversionError(f"several files may belong to it: {names}. {advice}")
    return confined(paths[0], model) if paths else None


def confined(path: Path, model: Path) -> Path:
    """The path of a file that the user has not named, unless links lead it away from the model.

    A downloaded folder could otherwise have any of the user's files copied into the output. A link
    may end in the model's folder, or where the model's file really lies, as in a download cache.
    """
    target = path.resolve()
    if not any(map(target.is_relative_to, (model.parent.resolve(), model.resolve().parent))):
        raise ConversionError(
            f"{str(path)!r} leads through a link to {str(target)!r}, which is outside the "
            "model's folder",
            advice="If that file belongs to the model, put it in place of the link.",
        )
    return path
