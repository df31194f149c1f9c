"""A checkpoint's checksums: CRC-32C, stored rotated and shifted, which TensorFlow calls masked."""

from fastcrc.crc32 import iscsi as crc32c

from moconv import ConversionError

__all__ = ["check", "crc32c", "unmasked"]

_MASK_DELTA = 0xA282EAD8
_WORD = 2**32


def unmasked(stored: int) -> int:
    rotated = (stored - _MASK_DELTA) % _WORD
    return (rotated << 15 | rotated >> 17) % _WORD


def check(data: bytes, stored: int, what: str) -> None:
    if crc32c(data) != unmasked(stored):
        raise ConversionError(
            f"it is damaged: {what} does not match its checksum",
            advice="Copy or download it again.",
        )
