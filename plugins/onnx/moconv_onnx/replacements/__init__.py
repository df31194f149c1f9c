"""Rewrites of exporters' idioms, and the lowering of the plugin's own ops."""

from moconv_onnx.replacements import integer_products, resize, sequences

OF_PATTERNS = [resize.resize_spatial_axes, integer_products.keep_products_real]
OF_OPS = [sequences.refuse_sequences, resize.lower_resize, integer_products.lower_whole]
