"""Replaces a model's files together, so that an old one is never paired with a new one."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from moconv.conversion.folder_lock import locked
from moconv.errors import ConversionError


def replace_files(
    paths: Sequence[Path],
    write: Callable[[list[BinaryIO]], None],
    protected: Sequence[Path],
    optional: Sequence[Path],
    misleading: Sequence[Path] = (),
) -> list[Path]:
    """Have a new file written for each path, put them in place, and return those that were made.

    The first path, the one that users open, is the first to go and the last to return. A process
    that is killed in between leaves it absent. An optional file that stays empty is not made,
    and an old one in its place is removed if it would be `misleading` beside the new ones.
    """
    for path in paths:
        if path.is_dir():
            raise ConversionError(f"{path} is a folder", advice="Choose another output name.")
        if path.exists() and any(source.exists() and path.samefile(source) for source in protected):
            raise ConversionError(
                f"{path} is part of the source model", advice="Choose another output name."
            )
    new_folders = [folder for folder in paths[0].parents if not folder.exists()]
    token = os.urandom(6).hex()
    new, old = (
        [path.with_name(f".moconv-{token}-{age}-{at}.tmp") for at, path in enumerate(paths)]
        for age in ("new", "old")
    )
    try:
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            write([stack.enter_context(path.open("xb+")) for path in new])
        kept = [
            (fresh, path, away)
            for fresh, path, away in zip(new, paths, old, strict=True)
            if path not in optional or fresh.stat().st_size
        ]
        with locked(paths[0].parent):  # or two saves could each put one of their files in place
            going = {*(path for _, path, _ in kept), *misleading}
            places = zip(paths, old, strict=True)
            aside = [
                (path, away) for path, away in places if path in going and os.path.lexists(path)
            ]
            _rename_all(aside + [(fresh, path) for fresh, path, _ in reversed(kept)])
    except BaseException:
        _remove(new, new_folders)
        raise
    try:
        _remove(old + new, [])
    except KeyboardInterrupt:
        _remove(old + new, [])
        raise
    return [path for _, path, _ in kept]


def _rename_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """All of the moves or none."""
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not os.path.lexists(source):
                destination.replace(source)
        raise


def _remove(files: Sequence[Path], folders: Sequence[Path]) -> None:
    for remove in (*(file.unlink for file in files), *(folder.rmdir for folder in folders)):
        with suppress(OSError):
            remove()
