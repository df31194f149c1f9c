"""What is known of formats whose plugin may be missing, and of flags that moconv lacks."""

from pathlib import Path
from typing import Any


def known_formats() -> dict[str, Any]:
    return _table("known_formats")


def advice_on_flag(name: str) -> str:
    """What to do in place of a flag of mo or ovc that moconv lacks, or else nothing."""
    name = name.lstrip("-").replace("-", "_")
    return next((f" {text}" for text, flags in _table("other_flags").items() if name in flags), "")


def _table(name: str) -> dict[str, Any]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
