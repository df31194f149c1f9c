"""config.json, whose values are checked as they are read."""

from collections.abc import Mapping
from typing import Any

from moconv import ConversionError

_LARGEST = 2**31 - 1


class Config:
    """Settings over their defaults. A key that is null has no value, whatever its default."""

    def __init__(self, settings: Mapping[str, Any], defaults: Mapping[str, Any] = {}) -> None:
        self.settings = {**defaults, **settings}

    def has(self, key: str) -> bool:
        return self.settings.get(key) is not None

    def count(self, key: str, otherwise: int | None = None, least: int = 1) -> int:
        value = self._value(key, otherwise)
        if type(value) is not int or not least <= value <= _LARGEST:
            raise self.wrong(key, f"a whole number from {least} up")
        return value

    def number(self, key: str, otherwise: float | None = None) -> float:
        value = self._value(key, otherwise)
        if not _is_positive(value):
            raise self.wrong(key, "a number above 0")
        return float(value)

    def flag(self, key: str, otherwise: bool = False) -> bool:
        if (value := self._value(key, otherwise)) not in (True, False):
            raise self.wrong(key, "true or false")
        return bool(value)

    def choice(self, key: str, choices: Mapping[str, Any]) -> Any:
        """What the choices have for the key's value."""
        if not isinstance(value := self.settings.get(key), str) or value not in choices:
            raise self.wrong(key, f"one of {', '.join(choices)}")
        return choices[value]

    def items(self, key: str, length: int | None = None) -> list[Any]:
        value = self._value(key, [])
        if not isinstance(value, list) or length not in (None, len(value)):
            raise self.wrong(key, "a list" if length is None else f"a list of {length} items")
        return value

    def numbers(self, key: str, length: int) -> list[float]:
        if not all(map(_is_positive, values := self.items(key, length))):
            raise self.wrong(key, "a list of numbers above 0")
        return values

    def section(self, key: str) -> dict[str, Any]:
        if not isinstance(value := self._value(key, {}), dict):
            raise self.wrong(key, "an object")
        return value

    def refuse(self, *keys: str) -> None:
        """These would change the arithmetic, unless they are false or null."""
        for key in keys:
            if self.settings.get(key):
                raise self.wrong(key, "false or null")

    def wrong(self, key: str, expected: str) -> ConversionError:
        return ConversionError(
            f"config.json has {key} = {self.settings.get(key)!r:.80}, but moconv needs {expected}",
            advice="If the file is right, pass the live module to moconv.convert, with the torch "
            "plugin.",
        )

    def _value(self, key: str, otherwise: Any) -> Any:
        return self.settings[key] if self.has(key) else otherwise


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < 1e30
