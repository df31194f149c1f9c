"""What a plugin's hook module needs in order to read or write a format. All of it is light."""

from moconv.errors.not_models import HEAD_SIZE, refuse_non_model
from moconv.formats.lazy import lazy_function, lazy_hook
from moconv.formats.records import Frontend, Operators, Option, OutputFormat, Runner

__all__ = [
    "HEAD_SIZE", "Frontend", "Operators", "Option", "OutputFormat", "Runner", "lazy_function",
    "lazy_hook", "refuse_non_model",
]  # fmt: skip
