"""The sorted table of keys and values, in LevelDB's layout, that indexes a checkpoint."""

from collections.abc import Iterator

from google.protobuf.message import DecodeError

from moconv import ConversionError
from moconv.protobuf import read_varint
from moconv_tf.files import checksums

_FOOTER_SIZE = 48
_PLAIN, _SNAPPY = 0, 1
_MOST_SNAPPY_GROWTH = 22  # three bytes copy at most 64
_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")


def read_table(data: bytes) -> dict[bytes, bytes]:
    if len(data) < _FOOTER_SIZE or not data.endswith(_MAGIC):
        raise ConversionError("it is cut off, or is not a checkpoint's index")
    try:
        _, index = _block(data, data[-_FOOTER_SIZE:], 0)
        blocks = {handle for _, handle in _entries(_block(data, data[-_FOOTER_SIZE:], index)[0])}
        return dict(entry for handle in blocks for entry in _entries(_block(data, handle, 0)[0]))
    except DecodeError as error:
        raise ConversionError(f"it is damaged: {error}") from error


def _block(data: bytes, handle: bytes, at: int) -> tuple[bytes, int]:
    """The block whose offset and size stand at a place in the handle, and the place behind them."""
    offset, at = read_varint(handle, at)
    size, at = read_varint(handle, at)
    end = offset + size + 1  # a byte for the kind of compression follows, and then the checksum
    block, checksum = data[offset:end], int.from_bytes(data[end : end + 4], "little")
    checksums.check(block, checksum, f"its block at byte {offset}")
    if block[-1] not in (_PLAIN, _SNAPPY):
        raise ConversionError(f"its block at byte {offset} is compressed in an unknown way")
    return (_unpacked(block[:-1]) if block[-1] == _SNAPPY else block[:-1]), at


def _unpacked(block: bytes) -> bytes:
    import cramjam  # few files need it

    if read_varint(block, 0)[0] > _MOST_SNAPPY_GROWTH * len(block):
        raise DecodeError("a block claims more bytes than it can hold")
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise DecodeError(str(error)) from error


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each key is stored as what it does not share with the one before."""
    end = len(block) - 4 * (1 + int.from_bytes(block[-4:], "little"))
    at, key = 0, b""
    while at < end:
        shared, at = read_varint(block, at)
        unshared, at = read_varint(block, at)
        size, at = read_varint(block, at)
        key = key[:shared] + block[at : at + unshared]
        at += unshared + size
        yield key, block[at - size : at]
