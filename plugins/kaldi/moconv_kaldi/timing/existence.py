"""At which frames a node exists, given those of the input."""

from collections.abc import Iterable, Sequence
from math import inf, lcm
from typing import NamedTuple

import numpy as np

from moconv import ConversionError
from moconv.graph import Array
from moconv_kaldi.limits import LONGEST_PERIOD, MOST_FRAMES, at_most
from moconv_kaldi.network import Network
from moconv_kaldi.ordering import groups_in_order, is_cyclic

_MOST_ROUNDS = 200
_FIRST_WINDOW = 40


class Context(NamedTuple):
    """How many frames of input lie before and after a frame."""

    left: float
    right: float


class Existence(NamedTuple):
    """A node exists at frame t if the input covers any one of `phases[t % len(phases)]`."""

    phases: tuple[tuple[Context, ...], ...]

    @classmethod
    def given(cls, context: Context) -> "Existence":
        return cls(((context,),))

    def at(self, frame: int) -> tuple[Context, ...]:
        return self.phases[frame % len(self.phases)]

    def offset(self, frames: int) -> "Existence":
        phases = [self.at(phase + frames) for phase in range(len(self.phases))]
        moved = ([Context(left - frames, right + frames) for left, right in p] for p in phases)
        return _of(moved)

    def __or__(self, other: "Existence") -> "Existence":
        return _of(self.at(t) + other.at(t) for t in _frames_of([self, other]))

    def __and__(self, other: "Existence") -> "Existence":
        return _of(_both(self.at(t), other.at(t)) for t in _frames_of([self, other]))

    def table(self) -> tuple[Array, Array]:
        """The left and the right contexts, as [phase, choice]. Spare cells can never be met."""
        cells = np.full((len(self.phases), max(map(len, self.phases)) or 1, 2), inf)
        for row, choices in zip(cells, self.phases, strict=True):
            row[: len(choices)] = np.reshape(choices, (-1, 2))
        return cells[..., 0], cells[..., 1]

    def context(self, modulus: int) -> Context:
        """As Kaldi finds it: by the first run of frames that a window of input gives, for each
        start of the window from 0 to the modulus."""
        window, (lefts, rights) = _FIRST_WINDOW, self.table()
        at_most(int(max(lefts.max(1, where=lefts < inf, initial=0))), MOST_FRAMES, "the context")
        at_most(int(max(rights.max(1, where=rights < inf, initial=0))), MOST_FRAMES, "the context")
        while True:
            places, found = np.arange(window)[:, None], []
            for start in range(min(len(lefts), modulus + 1)):
                phases = (start + places[:, 0]) % len(lefts)
                fits = (places >= lefts[phases]) & (places + rights[phases] < window)
                exists = np.asarray(fits.any(1))
                if not exists.any():
                    break
                first = int(exists.argmax())
                found.append((first, window - first - int(np.append(exists[first:], 0).argmin())))
            else:
                return Context(*map(max, zip(*found, strict=True)))
            window *= 2


ALWAYS = Existence.given(Context(-inf, -inf))
NEVER = Existence(((),))


def _frames_of(existences: Sequence[Existence], period: int = 1) -> range:
    period = lcm(period, *(len(existence.phases) for existence in existences))
    at_most(period, LONGEST_PERIOD, "the period of Round, Switch and statistics together")
    return range(period)


def _of(phases: Iterable[Iterable[Context]]) -> Existence:
    least = tuple(map(_least, phases))
    return Existence(least if len(set(least)) > 1 else least[:1])


def _least(choices: Iterable[Context]) -> tuple[Context, ...]:
    """Without those that another one lies within."""
    kept: list[Context] = []
    for choice in sorted(choices):
        if choice.right < (kept[-1].right if kept else inf):
            kept.append(choice)
    return tuple(kept)


def _both(first: Sequence[Context], second: Sequence[Context]) -> Iterable[Context]:
    """More left context can only lessen the right one that each side needs."""
    rights = [inf, inf]
    for (left, right), side in sorted([(c, 0) for c in first] + [(c, 1) for c in second]):
        rights[side] = right
        yield Context(left, max(rights))


def find_existence(network: Network) -> dict[str, Existence]:
    reads = {
        name: () if node.operator in _UNCONDITIONAL else node.inputs
        for name, node in network.nodes.items()
    }
    found = dict.fromkeys(reads, NEVER)
    for group in groups_in_order(reads):
        for _ in range(_MOST_ROUNDS + len(group)):
            before = [found[name] for name in group]
            for name in group:
                found[name] = _existence(network, name, [found[x] for x in reads[name]])
            if not is_cyclic(group, reads) or before == [found[name] for name in group]:
                break
        else:
            raise ConversionError(f"the recurrence through {network.nodes[group[0]]} has no end")
    return found


_UNCONDITIONAL = ("IfDefined", "InUtterance", "ReplaceT", "Whole")


def _existence(network: Network, name: str, inputs: Sequence[Existence]) -> Existence:
    node = network.nodes[name]
    match node.operator:
        case "Frames":
            return Existence.given(Context(0, 0))
        case "Missing":
            return NEVER
        case "Offset":
            frames = node.attributes["frames"]
            return inputs[0].offset(frames) if frames else inputs[0]
        case "Failover" | "SumOfExisting":
            return inputs[0] | inputs[1]
        case "Switch":
            return _of(inputs[t % len(inputs)].at(t) for t in _frames_of(inputs, len(inputs)))
        case "AtMultiples":
            period = node.attributes["period"]
            return _of(() if t % period else inputs[0].at(t) for t in _frames_of(inputs, period))
    result = inputs[0] if inputs else ALWAYS
    for existence in inputs[1:]:
        result &= existence
    return result
