"""The frequencies of rotary position embeddings, under each kind of scaling."""

from collections.abc import Callable, Mapping
from math import ceil, floor, log, pi, sqrt
from typing import Any, NamedTuple

import numpy as np

from moconv import ConversionError
from moconv.graph import Array, Floats
from moconv_hf.files.config import Config

_KEYS = {
    "attention_factor", "beta_fast", "beta_slow", "factor", "high_freq_factor", "long_factor",
    "low_freq_factor", "mscale", "mscale_all_dim", "original_max_position_embeddings",
    "partial_rotary_factor", "rope_theta", "rope_type", "short_factor", "truncate", "type",
}  # fmt: skip
_ORIGINAL = "original_max_position_embeddings"


class Rope(NamedTuple):
    """Each pair of features turns by its frequency times the position."""

    frequencies: Floats
    gain: float = 1
    """The factor of cos and sin."""
    limit: int = 0
    """If any position of a call reaches it, one of the next two applies."""
    long_frequencies: Floats = ()
    growth: float = 0
    """The base grows with the length, by this factor for each `limit` of positions."""


def parameters(config: Config, default_theta: float) -> dict[str, Any]:
    """As transformers 5 has them, from its own dialect or from the published one."""
    own = config.section("rope_scaling") or config.section("rope_parameters")
    return completed(own, config, config.number("rope_theta", default_theta))


def completed(own: Mapping[str, Any], config: Config, theta: float) -> dict[str, Any]:
    """With the defaults, and with the keys that the config's top level overrides."""
    defaults = {"rope_theta": theta, "rope_type": own.get("type", "default")}
    defaults[_ORIGINAL] = config.count("max_position_embeddings")
    outer = {x: config.settings[x] for x in ("partial_rotary_factor", _ORIGINAL) if config.has(x)}
    return defaults | dict(own) | outer


def rope_of(given: Mapping[str, Any], config: Config, head_size: int, is_partial: bool) -> Rope:
    """`is_partial`: the family may turn only some of a head's features."""
    if unknown := sorted(given.keys() - _KEYS):
        raise Config(given).wrong(unknown[0], "a RoPE without that key")
    settings = Config(given, {"max_position_embeddings": config.count("max_position_embeddings")})
    share = settings.number("partial_rotary_factor", 1)
    if share > 1 or (share < 1 and not is_partial):
        raise settings.wrong("partial_rotary_factor", "at most 1" if is_partial else "1")
    if (count := int(head_size * share)) % 2 or count < 4:
        raise ConversionError(f"RoPE cannot turn {count} features", advice="Check config.json.")
    if settings.number("rope_theta") <= 1:
        raise settings.wrong("rope_theta", "a number above 1")
    plain = settings.number("rope_theta") ** -(np.arange(0, count, 2) / count)
    scaled: Callable[[Array, Config], Rope] = settings.choice("rope_type", _SCALINGS)
    return scaled(plain, settings)


def _linear(plain: Array, settings: Config) -> Rope:
    return Rope(tuple(plain / settings.number("factor")))


def _dynamic(plain: Array, settings: Config) -> Rope:
    limit = settings.count("max_position_embeddings")
    return Rope(tuple(plain), limit=limit, growth=settings.number("factor"))


def _llama3(plain: Array, settings: Config) -> Rope:
    """Pairs that turn seldom within the original length are slowed, and the quick ones are not."""
    few, many = settings.number("low_freq_factor"), settings.number("high_freq_factor")
    turns = plain * settings.count(_ORIGINAL) / (2 * pi)
    kept = np.clip((turns - few) / (many - few), 0, 1) if many > few else turns >= few
    return Rope(_blended(plain, settings.number("factor"), kept))


def _yarn(plain: Array, settings: Config) -> Rope:
    """As Llama 3's, but the blend is linear in the pair's index."""

    def pair_that_turns(times: float) -> float:
        waves = settings.count(_ORIGINAL) / (2 * pi * times)
        return len(plain) * log(waves) / log(settings.number("rope_theta"))

    def gain(weight: float) -> float:
        return 1 + 0.1 * weight * log(max(factor, 1))

    factor = _stretch(settings)
    first = pair_that_turns(settings.number("beta_fast", 32))
    last = pair_that_turns(settings.number("beta_slow", 1))
    if settings.flag("truncate", True):
        first, last = floor(first), ceil(last)
    first, last = max(first, 0), min(last, 2 * len(plain) - 1)
    kept = 1 - np.clip((np.arange(len(plain)) - first) / (last - first or 0.001), 0, 1)
    usual = gain(1)
    if settings.settings.get("mscale") and settings.settings.get("mscale_all_dim"):
        usual = gain(settings.number("mscale")) / gain(settings.number("mscale_all_dim"))
    return Rope(_blended(plain, factor, kept), settings.number("attention_factor", usual))


def _longrope(plain: Array, settings: Config) -> Rope:
    """Each pair has a factor of its own, and another past the original length."""
    limit = settings.count(_ORIGINAL, least=2)
    usual = sqrt(1 + log(max(_stretch(settings), 1)) / log(limit))
    short, long = (plain / settings.numbers(f"{x}_factor", len(plain)) for x in ("short", "long"))
    return Rope(tuple(short), settings.number("attention_factor", usual), limit, tuple(long))


def _stretch(settings: Config) -> float:
    usual = settings.count("max_position_embeddings") / settings.count(_ORIGINAL)
    return settings.number("factor", usual)


def _blended(plain: Array, factor: float, kept: Array) -> Floats:
    return tuple(plain * kept + plain / factor * (1 - kept))


_SCALINGS: dict[str, Callable[[Array, Config], Rope]] = {
    "default": lambda plain, settings: Rope(tuple(plain)),
    "linear": _linear,
    "dynamic": _dynamic,
    "llama3": _llama3,
    "yarn": _yarn,
    "longrope": _longrope,
}
