"""Anchors, the boxes that are decoded from them, and pooling over boxes."""

from collections.abc import Callable
from typing import Literal

from moconv import ConversionError, ops
from moconv.graph import Floats, Ints, Value, constant, types
from moconv.lowerings import basics
from moconv.lowerings.basics import along, cast, concat
from moconv.lowerings.boxes import decode_boxes, prior_boxes, to_centre_and_size
from moconv.plugin import Extractors
from moconv_mxnet.extractors.conventions import flat

extractor = Extractors()


@extractor("_contrib_MultiBoxPrior")
def multibox_prior(
    x: Value,
    *,
    sizes: Floats = (1,),
    ratios: Floats = (1,),
    clip: bool = False,
    steps: Floats = (-1, -1),
    offsets: Floats = (0.5, 0.5),
) -> Value:
    """At each cell: every size at the first ratio, then the first size at the other ratios."""
    if len(steps) != 2 or len(offsets) != 2 or min(ratios) <= 0:
        raise ConversionError("it needs 2 steps, 2 offsets and positive ratios")
    counts = cast(basics.sizes(x, [3, 2]), x.type)
    spacing = constant(steps[::-1], x.type) if min(steps) > 0 else 1 / counts
    kinds = [*((side, ratios[0]) for side in sizes), *((sizes[0], ratio) for ratio in ratios[1:])]
    sides = constant([[side * ratio**0.5, side / ratio**0.5] for side, ratio in kinds], x.type)
    in_heights = ops.Gather(counts, 1, 0) / counts
    boxes = prior_boxes(x, sides * in_heights, spacing, offsets[::-1], clip)
    return ops.Reshape(boxes, [1, -1, 4])


@extractor("_contrib_box_decode")
def box_decode(
    deltas: Value,
    anchors: Value,
    *,
    std0: float = 1,
    std1: float = 1,
    std2: float = 1,
    std3: float = 1,
    clip: float = -1,
    format: Literal["corner", "center"] = "center",
) -> Value:
    anchors = to_centre_and_size(anchors) if format == "corner" else anchors
    return decode_boxes(deltas * [std0, std1, std2, std3], anchors, clip if clip > 0 else None)


def _cells(pooled_size: Ints) -> Ints:
    if len(pooled_size) != 2 or min(pooled_size) < 1:
        raise ConversionError(f"pooled_size {list(pooled_size)} must be 2 positive numbers")
    return pooled_size


def _over_regions(rois: Value, pool: Callable[[Value, Value], Value]) -> Value:
    """A region is (image, x1, y1, x2, y2). One with a negative image gives zeros."""
    images, boxes = ops.VariadicSplit(rois, 1, [1, 4])
    return ops.Select(along(images <= -1, 0, 4), 0, pool(ops.Maximum(images, 0), boxes))


@extractor("ROIPooling")
def roi_pooling(x: Value, rois: Value, *, pooled_size: Ints, spatial_scale: float) -> Value:
    def pool(images: Value, boxes: Value) -> Value:
        return ops.ROIPooling(
            x,
            concat([images, boxes], 1),
            output_size=_cells(pooled_size),
            spatial_scale=float(spatial_scale),
        )

    return _over_regions(rois, pool)


@extractor("_contrib_ROIAlign")
def roi_align(
    x: Value,
    rois: Value,
    *,
    pooled_size: Ints,
    spatial_scale: float,
    sample_ratio: int = -1,
    aligned: bool = False,
    position_sensitive: Literal[False] = False,
) -> Value:
    height, width = _cells(pooled_size)

    def pool(images: Value, boxes: Value) -> Value:
        return ops.ROIAlign(
            x, boxes, cast(flat(images), types.i32), pooled_h=height, pooled_w=width, mode="avg",
            sampling_ratio=max(sample_ratio, 0), spatial_scale=float(spatial_scale),
            aligned_mode="half_pixel_for_nn" if aligned else "asymmetric",
        )  # fmt: skip

    return _over_regions(rois, pool)
