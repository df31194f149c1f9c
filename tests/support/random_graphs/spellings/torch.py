"""Programs as PyTorch modules, with views and writes in place."""

import logging
import warnings
from math import prod

import torch
from torch.nn import functional as F

from tests.support.random_graphs.program import FLOAT, INTEGER, Program, fixed_size
from tests.support.random_graphs.spellings import sliced

CHANNELS_LAST = False
_TYPES = {FLOAT: torch.float32, INTEGER: torch.int64}
logging.getLogger("torch.fx.experimental.symbolic_shapes").setLevel(logging.ERROR)
torch.set_num_threads(1)


def convolution(x, weights, kernel, stride, padded, dilation, groups):
    pad = kernel[0] // 2 * dilation if padded else 0
    return getattr(F, f"conv{len(kernel)}d")(x, weights, None, stride, pad, dilation, groups)


def pool(name):
    def apply(x, kernel, stride, padded):
        return getattr(F, f"{name}{len(kernel)}d")(
            x, kernel, stride, kernel[0] // 2 if padded else 0
        )

    return apply


def resize(x, like=None, *, mode, factor=None, sizes=None):
    sizes = sizes if like is None else like.shape[2:]
    if mode == "nearest":
        return F.interpolate(x, sizes, factor)
    return F.interpolate(x, sizes, factor, "bilinear", align_corners=mode == "aligned")


def reshape(x, target):
    return x.reshape([n if isinstance(n, int) else prod(x.shape[at] for at in n) for n in target])


def pad(x, pads, mode):
    """PyTorch reflects only the last axes."""
    if mode == "constant":
        return F.pad(x, [count for pair in pads[::-1] for count in pair])
    axis = pads.index(max(pads))
    rows = x.movedim(axis, -1)
    padded = F.pad(rows.flatten(0, -2), pads[axis], mode)
    return padded.unflatten(0, rows.shape[:-1]).movedim(-1, axis)


def gather(x, indices, axis):
    """A number as the index would make it a view."""
    if indices.ndim == 0:
        return x.index_select(axis, indices[None]).squeeze(axis)
    return x[(*[slice(None)] * axis, indices)]


def reduction(function):
    return lambda x, axes, keep: function(x, axes, keep)


OPERATORS = {
    **{name: getattr(F, name) for name in ("relu", "relu6", "elu", "gelu", "silu", "softplus")},
    **{
        name: getattr(torch, name)
        for name in (
            "abs", "add", "div", "floor_divide", "matmul", "maximum", "minimum", "mul", "neg",
            "sigmoid", "sin", "sqrt", "sub", "tanh", "where",
        )
    },
    "constant": torch.tensor,
    "leaky_relu": lambda x: F.leaky_relu(x, 0.2),
    "equal": torch.eq, "greater": torch.gt, "less_equal": torch.le,
    "and": torch.logical_and, "not": torch.logical_not, "mod": torch.remainder,
    "cast": lambda x, to: x.to(_TYPES[to]),
    "convolution": convolution,
    "transposed_convolution": F.conv_transpose2d,
    "max_pool": pool("max_pool"), "average_pool": pool("avg_pool"), "resize": resize,
    "depth_to_space": lambda x: F.pixel_shuffle(x, 2),
    "batch_norm": lambda x, scale, shift, *statistics: F.batch_norm(x, *statistics, scale, shift),
    "layer_norm": lambda x, scale, shift: F.layer_norm(x, scale.shape, scale, shift, 1e-3),
    "instance_norm": lambda x, scale, shift: F.instance_norm(x, weight=scale, bias=shift, eps=1e-3),
    "softmax": lambda x, axis: x.softmax(axis),
    "log_softmax": lambda x, axis: x.log_softmax(axis),
    "cumsum": lambda x, axis: x.cumsum(axis),
    "argmax": lambda x, axis: x.argmax(axis),
    "sum": reduction(torch.sum), "mean": reduction(torch.mean),
    "max": reduction(torch.amax), "min": reduction(torch.amin),
    "size": lambda x, axis: torch.full((), x.shape[axis]),
    "positions": lambda x, axis: torch.arange(x.shape[axis]),
    "transpose": lambda x, order: x.permute(order),
    "reshape": reshape, "gather": gather, "pad": pad,
    "squeeze": lambda x, axis: x.squeeze(axis),
    "unsqueeze": lambda x, axis: x.unsqueeze(axis),
    "slice": sliced,
    "flip": lambda x, axis: x.flip(axis),
    "half": lambda x, axis, index: x.chunk(2, axis)[index],
    "concat": lambda *parts, axis: torch.cat(parts, axis),
    "tile": lambda x, repeats: x.repeat(repeats),
    "expand": lambda x, like: x.expand_as(like).clone(),  # a write may not reach a cell twice
    "write": lambda x, y, how: getattr(x, f"{how}_")(y.clone()),
}  # fmt: skip


class Module(torch.nn.Module):
    def __init__(self, program):
        super().__init__()
        self.program = program

    def forward(self, *inputs):
        return self.program.interpret(OPERATORS, inputs)


feed = Program.feed


def _tensors(arrays):
    return tuple(map(torch.tensor, arrays))


def evaluate(program, feeds):
    return [[y.numpy() for y in Module(program)(*_tensors(arrays))] for arrays in feeds]


def save(program, folder):
    """Every fourth is decomposed into the core operators."""
    axes = tuple(
        {axis: torch.export.Dim.AUTO for axis, dim in enumerate(x.dims) if not fixed_size(dim)}
        for x in program.inputs
    )
    with warnings.catch_warnings(action="ignore"):
        example = _tensors(feed(program, 0))
        exported = torch.export.export(Module(program), example, dynamic_shapes=(axes,))
        exported = exported if program.seed % 4 else exported.run_decompositions()
        torch.export.save(exported, folder / "model.pt2")
    return folder / "model.pt2", {}


def accepts(path, arrays):
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.export.load(path).module()(*_tensors(arrays))
    except (AssertionError, RuntimeError):
        return False
    return True
