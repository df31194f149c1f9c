"""Tells the two files apart by how they begin."""

import re

_GAP = rb"(?:\s|#[^\r\n]*+)*+"
_SETTING = rb"(?:name|force_backward|debug_info)\s*:[^\r\n]*+"
_PROTOTXT = rb"(?:\xef\xbb\xbf)?%b(?:%b%b)*+(?:input\s*:|layers?\s*:?\s*[{<])" % (
    _GAP,
    _SETTING,
    _GAP,
)
_FIRST_LAYER = rb"(?s)\xa2\x06[\x80-\xff]{0,4}.\x0a.[ -~]+\x12"


def is_prototxt(head: bytes) -> bool:
    return re.match(_PROTOTXT, head) is not None


def is_weights(head: bytes) -> bool:
    """The net's name and then a layer. The old format has no such mark, so its suffix decides."""
    start = 2 + head[1] if head.startswith(b"\n") and head[1:] else 0
    return re.match(_FIRST_LAYER, head[start:]) is not None
