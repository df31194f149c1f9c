"""Storing weights in fewer bits."""

from moconv.compression.float16 import Halver, steering_constants

__all__ = ["Halver", "steering_constants"]
