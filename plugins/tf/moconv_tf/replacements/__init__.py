"""Rewrites of TensorFlow's idioms, and the lowering of the plugin's own ops."""

from moconv_tf.replacements import blocks, lists, shifted_pooling, upsampling

OF_PATTERNS = [
    blocks.dilated_convolution,
    upsampling.tiled_upsampling,
    shifted_pooling.shifted_pooling,
]
OF_OPS = [
    blocks.lower_space_to_batch,
    blocks.lower_batch_to_space,
    lists.lower_set_item,
    lists.lower_new_list,
]
