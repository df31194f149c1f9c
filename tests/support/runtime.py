"""What the tests share, because it is slow to make."""

import openvino as ov

import moconv

CORE = ov.Core()
REGISTRY = moconv.Registry()
