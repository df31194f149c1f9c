"""Knows the files that a download leaves in place of a model."""

import re

from moconv.errors import ConversionError

HEAD_SIZE = 4096
"""A file is known by this many of its first bytes."""

_STAND_INS = {
    rb"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to fetch the real file.",
    rb"(?i)(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--|<!doctype html|<html|<head>)": (
        "a web page. Download the file itself, by its raw or direct link."
    ),
}
_ARCHIVES = {
    rb"PK\x03\x04": "ZIP", rb"\x1f\x8b\x08": "gzip", rb"BZh[1-9]1AY": "bzip2", rb"\xfd7zXZ": "xz",
    rb"7z\xbc\xaf": "7-Zip", rb"\x28\xb5\x2f\xfd": "Zstandard", rb"Rar!\x1a": "RAR",
    rb"(?s).{257}ustar": "tar",
}  # fmt: skip


def refuse_stand_in(head: bytes, subject: str) -> None:
    for pattern, what in _STAND_INS.items():
        if re.match(pattern, head):
            raise ConversionError(f"{subject} is {what}")


def refuse_non_model(head: bytes) -> None:
    if not head:
        raise ConversionError("the file is empty", advice="Download or export it again.")
    refuse_stand_in(head, "it")
    for pattern, kind in _ARCHIVES.items():
        if re.match(pattern, head):
            raise ConversionError(
                f"it is a {kind} archive", advice="Unpack it, and name the model inside."
            )
