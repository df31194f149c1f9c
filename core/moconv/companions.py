"""Finds the file that goes with another, for formats that have two."""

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


def only(paths: Sequence[Path], advice: str) -> Path | None:
    if paths[1:]:
        names = ", ".join(repr(path.name) for path in paths[:8])
        raise ConversionError(f"several files may belong to it: {names}. {advice}")
    return paths[0] if paths else None
