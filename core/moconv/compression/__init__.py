"""Storing weights in fewer bits."""

from moconv.compression.float16 import Halver, shape_arithmetic_constants

__all__ = ["Halver", "shape_arithmetic_constants"]
