"""SpaceToBatch and BatchToSpace become a dilated convolution, or else are lowered one by one."""

from moconv.lowerings import blocks
from moconv.lowerings.dilation import fuse_dilated_convolutions
from moconv.plugin import body_replacement, op_replacement

dilated_convolution = body_replacement(
    "tf.dilated-convolution", run_before=["tf.lower-space-to-batch", "tf.lower-batch-to-space"]
)(fuse_dilated_convolutions)

lower_space_to_batch = op_replacement(
    "tf.lower-space-to-batch", blocks.SpaceToBatch, run_before=["lowered"]
)(blocks.lower_space_to_batch)

lower_batch_to_space = op_replacement(
    "tf.lower-batch-to-space", blocks.BatchToSpace, run_before=["lowered"]
)(blocks.lower_batch_to_space)
