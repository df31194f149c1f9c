"""Reduces the descriptors that deal with time to three: Offset, Switch and a masked choice."""

from collections.abc import Mapping
from math import inf

import numpy as np

from moconv import ConversionError
from moconv_kaldi.network import Network
from moconv_kaldi.timing.existence import ALWAYS, NEVER, Context, Existence
from moconv_kaldi.timing.signals import Frames

_OPTIONAL = ("IfDefined", "InUtterance", "ZeroIfMissing", "Failover")
_OVER_ALL_FRAMES = ("Whole", "UtteranceMoments")


def simplify_time(network: Network, features: str) -> None:
    """What stays the same at all frames needs no rounding, and only that may be pinned to one."""
    switches = [name for name, _ in network.each("Switch")]
    changing = network.downstream([features, *switches], stops=_OVER_ALL_FRAMES)
    unpinned = network.downstream(network.nodes.keys() & {"ivector"}, stops=["ReplaceT"])
    for _, node in network.each("IfDefined", "Failover"):
        if node.inputs[0] in unpinned:
            raise ConversionError(
                f"{node} asks whether the i-vector exists, which depends on Kaldi's chunks",
                advice="Write ReplaceIndex(ivector, t, 0) for it.",
            )
    for name, node in network.each("ReplaceT"):
        if node.inputs[0] in changing:
            raise ConversionError(
                f"node {node.name!r} pins something that changes in time with ReplaceIndex, so "
                "its result depends on Kaldi's chunks",
                advice="Cut the network before it with --output.",
            )
        network.define(name, node.inputs[0])
    for name, node in network.each("Round"):
        (x,), period = node.inputs, node.attributes["period"]
        if x in changing and period > 1:
            network.put(name, "Switch", [network.offset(x, -back) for back in range(period)])
        else:
            network.define(name, x)
    # The input's own edges repeat anyway, and so do those of any function of its rows.
    shifted = network.downstream(
        n for n, node in network.each("Offset") if node.attributes["frames"]
    )
    for name, node in network.each("RepeatEdges"):
        if node.inputs[0] in shifted and node.inputs[0] in changing:
            network.put(name, "Frames", [network.apply("Whole", node.inputs[0])])
        else:
            network.define(name, node.inputs[0])


def mask_optional_reads(network: Network, found: Mapping[str, Existence], padding: Context) -> None:
    """`padding` is what the input has beyond the first and the last output frame."""
    for name, node in network.each(*_OPTIONAL):
        x, *otherwise = node.inputs
        existence = Existence.given(padding) if node.operator == "InUtterance" else found[x]
        if existence == ALWAYS:
            network.define(name, x)
        elif existence == NEVER:
            network.define(name, otherwise[0] if otherwise else network.const(0, network.widths[x]))
        else:
            mask, frames = _mask(network, existence, padding)
            network.put(name, "Masked", [x, mask, *otherwise], wanted=frames)
    for name, node in network.each("UtteranceMoments"):
        (x,), window = node.inputs, node.attributes["window"]
        mask, frames = _mask(network, found[x], padding)
        frames = Frames(max(frames.first, window[0]), frames.last if frames.last < inf else 0)
        clock = network.add("Clock", [], 1)
        wholes = [network.add("Whole", [y], 1, wanted=frames) for y in (x, mask, clock)]
        network.put(name, node.operator, wholes, **node.attributes)
    for name, node in network.each("Switch"):
        network.put(name, "Switch", [network.add("Clock", [], 1), *node.inputs])


def _mask(network: Network, existence: Existence, padding: Context) -> tuple[str, Frames]:
    """A node that says where something exists, and the frames outside which it does not."""
    lefts, rights = existence.table()
    firsts, lasts = lefts - padding.left, padding.right - rights
    mask = network.add("Exists", [network.add("Clock", [], 1)], 1, firsts=firsts, lasts=lasts)
    return mask, Frames(float(np.min(firsts)), float(np.max(lasts)))
