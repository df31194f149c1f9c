"""What a pass can see of the user's choices."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from moconv.formats import SaveOptions


class Options(NamedTuple):
    """A pass's `when` gets these, and so does its function if it has the keyword `options`."""

    static_shape: bool = False
    frontend: Mapping[str, Any] = MappingProxyType({})
    """Those of the frontend's options that the user gave."""
    save: SaveOptions = SaveOptions()
    """A pass without a `target` sees the defaults, since one model can be saved in many ways."""
