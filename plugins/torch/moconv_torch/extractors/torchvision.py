"""The operators of torchvision.ops."""

from moconv import ConversionError, ops
from moconv.graph import Value, types
from moconv.graph.dims import static
from moconv.lowerings.basics import cast, size, slice_axis
from moconv.lowerings.boxes import suppress_in_order
from moconv.lowerings.convolution import add_bias
from moconv.lowerings.deformable import deformable_convolution
from moconv.lowerings.padding import Window
from moconv.plugin import Extractors

extractor = Extractors(by_name=True)


@extractor("torchvision.nms")
def nms(dets: Value, scores: Value, iou_threshold: float) -> Value:
    _, order = ops.TopK(scores, count := size(scores, 0), axis=0, mode="max")
    return ops.Gather(order, suppress_in_order(ops.Gather(dets, order, 0), iou_threshold, count), 0)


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
