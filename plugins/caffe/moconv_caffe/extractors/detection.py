"""The layers of the SSD and Fast R-CNN forks."""

from math import sqrt
from typing import Any, Literal

import numpy as np

from moconv import ConversionError, ops
from moconv.graph import Array, Floats, Value, constant, types
from moconv.lowerings.basics import (
    cast,
    concat,
    flatten,
    shape_of,
    sizes,
    slice_axis,
)
from moconv.lowerings.boxes import prior_boxes
from moconv.plugin import Extractors, listed
from moconv_caffe.extractors.conventions import SomeFloats

extractor = Extractors()


@extractor("PriorBox")
def prior_box(
    features: Value,
    image: Value,
    *,
    min_size: SomeFloats,
    aspect_ratio: SomeFloats = (),
    clip: bool = False,
    flip: bool = True,
    img_h: int = 0,
    img_size: int = 0,
    img_w: int = 0,
    max_size: SomeFloats = (),
    offset: float = 0.5,
    step: float = 0,
    step_h: float = 0,
    step_w: float = 0,
    variance: SomeFloats = 0.1,
) -> Value:
    """[1, 2, 4 * boxes]: corners as fractions of the image, and then their variances."""
    sides = _box_sizes(listed(min_size), listed(max_size), listed(aspect_ratio), flip)
    given = [img_w or img_size, img_h or img_size]
    extent = cast(constant(given) if all(given) else sizes(image, [3, 2]), types.f32)
    steps, counts = [float(step_w or step), float(step_h or step)], sizes(features, [3, 2])
    spacing = constant(steps) if all(steps) else extent / cast(counts, types.f32)
    boxes = prior_boxes(
        features, constant(sides) / extent, spacing / extent, [offset, offset], clip
    )
    variances = ops.Broadcast(constant(listed(variance), types.f32), shape_of(boxes), mode="numpy")
    return concat([ops.Reshape(y, [1, 1, -1]) for y in (boxes, variances)], 1)


def _box_sizes(least: Floats, most: Floats, given: Floats, flip: bool) -> Array:
    if not least or len(most) not in (0, len(least)) or min(*least, *most, *given, 1) <= 0:
        raise ConversionError(
            "it needs positive sizes and ratios, and a max_size for each min_size"
        )
    ratios = [1.0]
    for ratio in given:
        if all(abs(ratio - other) >= 1e-6 for other in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    found = []
    for at, side in enumerate(least):
        found += [(side, side), *((sqrt(side * other),) * 2 for other in most[at : at + 1])]
        found += [(side * sqrt(ratio), side / sqrt(ratio)) for ratio in ratios[1:]]
    return np.array(found, np.float32)


@extractor("DetectionOutput")
def detection_output(
    deltas: Value,
    scores: Value,
    priors: Value,
    *,
    num_classes: int,
    keep_top_k: int,
    background_label_id: int = 0,
    clip: bool = False,
    code_type: Literal["CORNER", "CENTER_SIZE"] = "CORNER",
    confidence_threshold: float = -types.LARGEST_F32,
    nms_param: dict[str, Any] | None = None,
    save_output_param: Any = None,  # it only writes files
    share_location: bool = True,
    variance_encoded_in_target: bool = False,
) -> Value:
    nms = {"nms_threshold": 0.3, "top_k": -1, "eta": 1, **(nms_param or {})}
    if len(nms) > 3 or nms["eta"] != 1 or keep_top_k < 1:
        raise ConversionError(
            "it needs a keep_top_k, and only nms_threshold and top_k in nms_param"
        )
    return ops.DetectionOutput(
        flatten(deltas),
        flatten(scores),
        slice_axis(priors, 1, 0, 1) if variance_encoded_in_target else priors,
        background_label_id=background_label_id,
        clip_after_nms=clip,
        code_type=f"caffe.PriorBoxParameter.{code_type}",
        confidence_threshold=float(confidence_threshold),
        keep_top_k=keep_top_k,
        nms_threshold=float(nms["nms_threshold"]),
        share_location=share_location,
        top_k=int(nms["top_k"]),
        variance_encoded_in_target=variance_encoded_in_target,
    )


@extractor("ROIPooling")
def roi_pooling(
    x: Value, regions: Value, *, pooled_h: int, pooled_w: int, spatial_scale: float = 1
) -> Value:
    return ops.ROIPooling(
        x, flatten(regions), output_size=(pooled_h, pooled_w), spatial_scale=float(spatial_scale)
    )
