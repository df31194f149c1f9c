"""The forks' layers that enlarge an image."""

from typing import Literal

from moconv import ConversionError
from moconv.graph import Value, constant, types
from moconv.lowerings.basics import sizes, vector
from moconv.lowerings.resize import resize
from moconv.lowerings.sampling import Sampling
from moconv.lowerings.unpooling import unpool_planes
from moconv.plugin import Extractors

extractor = Extractors()


@extractor("Interp")
def interp(
    x: Value,
    like: Value | None = None,
    *,
    height: int = 0,
    width: int = 0,
    pad_beg: Literal[0] = 0,
    pad_end: Literal[0] = 0,
    shrink_factor: int = 1,
    zoom_factor: int = 1,
) -> Value:
    """DeepLab's and PSPNet's. The factors apply to the gaps between cells."""
    if sum([like is not None, bool(height or width), (shrink_factor, zoom_factor) != (1, 1)]) > 1:
        raise ConversionError("its size is given in two ways, and forks differ on which counts")
    if height or width:
        counts = vector(height, width)
    else:
        counts = (sizes(x if like is None else like, [2, 3]) - 1) / shrink_factor * zoom_factor + 1
    return resize(x, (2, 3), Sampling("linear", "align_corners"), counts)


@extractor("Upsample")
def upsample(
    x: Value,
    mask: Value | None = None,
    *,
    scale: int | None = None,
    pad_out_h: bool = False,
    pad_out_w: bool = False,
    upsample_h: int = 0,
    upsample_w: int = 0,
) -> Value:
    """SegNet's puts elements where a pooling's mask says. That of the YOLO forks repeats them."""
    if mask is None:
        if scale is None or any((pad_out_h, pad_out_w, upsample_h, upsample_w)):
            raise ConversionError("without a mask it needs a scale, and nothing else")
        sampling = Sampling("nearest", "asymmetric", "floor")
        return resize(x, (2, 3), sampling, scales=constant([scale] * 2, types.f32))
    if upsample_h and upsample_w:
        return unpool_planes(x, mask, vector(upsample_h, upsample_w))
    return unpool_planes(
        x, mask, sizes(x, [2, 3]) * (scale or 2) - [int(pad_out_h), int(pad_out_w)]
    )
