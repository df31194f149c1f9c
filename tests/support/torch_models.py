"""Exports functions with the real PyTorch, and compares conversions with what it computes."""

import warnings

import torch
from torch.utils._pytree import tree_leaves

import moconv
from moconv.testing import check_conversion, normal
from tests.support.runtime import REGISTRY

torch.set_num_threads(1)


def randn(*shape, seed=0):
    return torch.from_numpy(normal(*shape, seed=seed))


class Function(torch.nn.Module):
    def __init__(self, function, layers=()):
        super().__init__()
        self.function, self.layers = function, torch.nn.ModuleList(layers)

    def forward(self, x):
        return tree_leaves(self.function(x, *self.layers))


def converted(function, x, axes=None, layers=(), core=False, **exporting):
    """`axes` are the open ones: a list, or a dict of `Dim`s."""
    if not isinstance(axes, dict):
        axes = dict.fromkeys(axes or (), torch.export.Dim.AUTO)
    with warnings.catch_warnings(action="ignore"):
        module = Function(function, layers).eval()
        program = torch.export.export(module, (x.clone(),), dynamic_shapes=(axes,), **exporting)
        return moconv.convert(program.run_decompositions() if core else program, registry=REGISTRY)


def expected(function, x, layers=()):
    with torch.no_grad():
        results = Function(function, layers).eval()(x.clone())
    tensors = (torch.as_tensor(x).detach().resolve_conj().resolve_neg() for x in results)
    return [(torch.view_as_real(x) if x.is_complex() else x).numpy() for x in tensors]


def check(function, x, *others, layers=(), core=False, tolerance=2e-4):
    """Axes in which the other inputs differ are exported as dynamic."""
    axes = [at for y in others for at in range(x.ndim) if x.shape[at] != y.shape[at]]
    model = converted(function, x, axes, layers, core)
    for y in (x, *others):
        check_conversion(model, [y.numpy()], expected(function, y, layers), tolerance)
    return model
