"""What happens at a model's edges: batch sizes, layouts, channel order, means and scales."""

from moconv.conversion.preprocessing.edges import Edges
from moconv.conversion.preprocessing.request import (
    Request,
    parse_layouts,
    parse_numbers,
    parse_scales,
)

__all__ = ["Edges", "Request", "parse_layouts", "parse_numbers", "parse_scales"]
