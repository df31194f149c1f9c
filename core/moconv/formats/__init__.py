"""What a plugin's hook module needs in order to read or write a format. All of it is light."""

from moconv.errors.not_models import HEAD_SIZE, refuse_non_model
from moconv.formats.lazy import lazy_function, lazy_hook
from moconv.formats.records import (
    Confidence,
    Frontend,
    Operators,
    Option,
    OutputFormat,
    Runner,
    SaveOptions,
)

__all__ = [
    "HEAD_SIZE", "Confidence", "Frontend", "Operators", "Option", "OutputFormat", "Runner",
    "SaveOptions", "lazy_function", "lazy_hook", "refuse_non_model",
]  # fmt: skip
