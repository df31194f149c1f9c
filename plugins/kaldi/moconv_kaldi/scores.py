"""Turns a network's last layer into what a decoder reads: no softmax, and less the log priors."""

import numpy as np

from moconv import ConversionError
from moconv.errors import within
from moconv.graph import Array, SourceFile, Tensor
from moconv.graph.types import LARGEST_F32
from moconv_kaldi.files.stream import opened
from moconv_kaldi.network import Network

_SOFTMAXES = ("Softmax", "BlockSoftmax", "SoftmaxComponent")
_RAREST_PRIOR = 1e-10


def remove_softmax(network: Network, output: str) -> bool:
    """Whether there was one."""
    name, is_grouped = _last_layer(network, output)
    node = network.nodes[name]
    if node.operator not in (*_SOFTMAXES, "LogSoftmaxComponent"):
        return False
    if is_grouped:
        raise ConversionError(
            f"the softmax {node.name!r} cannot be removed, since its probabilities are summed in "
            "groups",
            advice="Leave out --remove-output-softmax: --counts takes their logarithm.",
        )
    network.define(name, node.inputs[0])
    return True


def subtract(network: Network, output: str, log_priors: Array) -> None:
    if network.widths[output] not in (0, len(log_priors)):
        raise ConversionError(
            f"there are {len(log_priors)} priors, but {output!r} has {network.widths[output]} "
            "columns",
            advice="Take the counts that belong to this model and this output.",
        )
    operator = network.nodes[_last_layer(network, output)[0]].operator
    width = network.widths[output]
    # The node itself may be read by others, so the scores go under a name of their own.
    with network.defining(output, "--counts"):
        x = f"{output}/without priors"
        network.rename(output, x)
        if operator in _SOFTMAXES and network.generation < 3:  # their decoders take the logarithm
            x = network.add("LogProbability", [x], width)
        bias = Tensor.of(-log_priors.astype(np.float32))
        network.define(output, network.add("AddShift", [x], width, bias=bias))


def _last_layer(network: Network, name: str) -> tuple[str, bool]:
    """Also whether a SumGroup follows it, as in nnet2's mixed-up models."""
    passed: dict[str, str] = {}
    while (node := network.nodes[name]).operator in ("Offset", "Sized", "SumGroupComponent"):
        if name in passed:
            break
        passed[name], name = node.operator, node.inputs[0]
    return name, "SumGroupComponent" in passed.values()


def log_priors_of_counts(file: SourceFile) -> Array:
    """As `nnet-forward --class-frame-counts`, which shuts out classes that were never seen."""
    with within(f"the counts {file.path.name!r}"):
        with opened(file) as stream:
            counts = stream.vector().read().astype(np.float64)
        if not (np.isfinite(counts).all() and (counts >= 0).all() and counts.any()):
            raise ConversionError("they must be finite, not negative, and not all zero")
    priors = counts / counts.sum()
    logs: Array = np.where(priors < _RAREST_PRIOR, LARGEST_F32**0.5, np.log(priors + 1e-20))
    return logs
