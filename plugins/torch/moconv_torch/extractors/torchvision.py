"""The operators of torchvision.ops."""

from moconv import ConversionError, ops
from moconv.graph import Value, constant, types
from moconv.graph.dims import static
from moconv.lowerings.basics import arange, cast, size, slice_axis, unsqueeze
from moconv.lowerings.boxes import non_max_suppression
from moconv.lowerings.convolution import add_bias
from moconv.lowerings.deformable import deformable_convolution
from moconv.lowerings.padding import Window
from moconv.plugin import Extractors

extractor = Extractors(by_name=True)


@extractor("torchvision.nms")
def nms(dets: Value, scores: Value, iou_threshold: float) -> Value:
    """The runtime gets each box's rank as its score, so that none is too low and none ties."""
    count = size(scores, 0)
    _, order = ops.TopK(scores, count, axis=0, mode="max")
    boxes = cast(ops.Gather(dets, order, 0), types.f32)
    is_proper = ops.ReduceLogicalAnd(
        slice_axis(boxes, 1, 0, 2) < slice_axis(boxes, 1, 2), [1], keep_dims=True
    )
    boxes = ops.Select(is_proper, boxes, 0)  # an inverted box overlaps nothing
    ranks = unsqueeze(cast(count - arange(count), types.f32), [0, 1])
    found, _, _ = non_max_suppression(
        ops.Unsqueeze(boxes, [0]), ranks, count, constant(float(iou_threshold)), constant(0.0)
    )
    return ops.Gather(order, ops.Gather(found, 2, 1), 0)


@extractor("torchvision.roi_align")
def roi_align(
    x: Value,
    rois: Value,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Value:
    return ops.ROIAlign(
        x, slice_axis(rois, 1, 1), cast(ops.Gather(rois, 0, 1), types.i64),
        pooled_h=pooled_height, pooled_w=pooled_width, sampling_ratio=max(sampling_ratio, 0),
        spatial_scale=spatial_scale, mode="avg",
        aligned_mode="half_pixel_for_nn" if aligned else "asymmetric",
    )  # fmt: skip


@extractor("torchvision.roi_pool")
def roi_pool(
    x: Value, rois: Value, spatial_scale: float, pooled_height: int, pooled_width: int
) -> Value:
    return ops.ROIPooling(
        x, rois, output_size=(pooled_height, pooled_width), spatial_scale=spatial_scale
    )


@extractor("torchvision.deform_conv2d")
def deform_conv2d(
    x: Value, weight: Value, offset: Value, mask: Value, bias: Value, stride_h: int, stride_w: int,
    pad_h: int, pad_w: int, dilation_h: int, dilation_w: int, groups: int, offset_groups: int,
    use_mask: bool,
) -> Value:  # fmt: skip
    if (kernel := static(weight.dims[2:])) is None:
        raise ConversionError("the kernel's size is not known")
    pads = pad_h, pad_w
    window = Window(kernel, (stride_h, stride_w), (dilation_h, dilation_w), pads, pads).checked()
    y = deformable_convolution(
        x, weight, offset, mask if use_mask else None, window, groups, offset_groups
    )
    return add_bias(y, bias)
