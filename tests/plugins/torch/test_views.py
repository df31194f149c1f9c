"""Writes in place, and through views."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F
from torch.utils._pytree import tree_leaves

import moconv
from moconv_torch import views
from tests.support.torch_models import Function, check, randn

VIEWS = [
    lambda x: x[1:], lambda x: x[..., ::2], lambda x: x.transpose(0, -1), lambda x: x.reshape(-1),
    lambda x: x.contiguous(), lambda x: x.unsqueeze(0)[0], lambda x: x.chunk(2, -1)[0], lambda x: x.float(),
    lambda x: x.clone(), lambda x: x.flatten(), lambda x: x.detach(), lambda x: x.double(), lambda x: x + 1,
]  # fmt: skip
WRITES = [
    lambda x: x.mul_(2), lambda x: x.relu_(), lambda x: x.zero_(), lambda x: x.copy_(-x.flip(0)),
    lambda x: x.masked_fill_(x > 0.5, 3), lambda x: x.__setitem__(x < 0, 7), lambda x: x.unsqueeze_(0),
    lambda x: x.add_(x.sum()), lambda x: x.__setitem__(torch.arange(x.shape[0]) // 2 * 2, 5),
]  # fmt: skip


@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.sampled_from(VIEWS * 2 + WRITES * 2)),
        min_size=3,
        max_size=8,
    )
)
@settings(max_examples=settings().max_examples // 3)
def test_any_views_and_writes(steps):
    def function(x):
        tensors = [x * 1]
        for at, step in steps:
            if (result := step(tensors[-1 - at % len(tensors)])) is not None:
                tensors.append(result)
        return tensors

    check(function, randn(9, 8), randn(12, 8))


def overloads():
    for name in torch._C._dispatch_get_all_op_names():
        space, _, name = name.partition("::")
        kind, _, overload = name.partition(".")
        if space == "aten" and not kind.startswith("_test"):
            yield kind, getattr(getattr(torch.ops.aten, kind), overload or "default")


def test_the_lists_follow_the_schemas():
    aliasing, keywords = set(), set()
    for kind, overload in overloads():
        for argument in overload._schema.arguments:
            if argument.alias_info and not argument.alias_info.is_write:
                aliasing.add(kind)
            if argument.kwarg_only and "Tensor" in str(argument.type) and not argument.alias_info:
                keywords.add(argument.name)
        if torch.Tag.maybe_aliasing_or_mutating in overload.tags and "batch_norm" not in kind:
            aliasing.add(kind)
    assert aliasing <= views.VIEWS | views.VIEWS_OF_EACH | views.RESHAPES | views.CONVERSIONS
    assert keywords == views.READ_KEYWORDS


@pytest.mark.filterwarnings("ignore")
def test_no_other_operator_of_one_tensor_gives_its_memory():
    """Composite operators need not mark it in their schemas, so each is tried."""
    known = views.VIEWS | views.VIEWS_OF_EACH | views.RESHAPES | views.CONVERSIONS
    sharing = set()
    for kind, overload in overloads():
        needed = [str(x.type) for x in overload._schema.arguments if not x.has_default_value()]
        if needed not in (["Tensor"], ["List[Tensor]"]) or kind[0] == "_" or kind[-1] == "_":
            continue
        for x in (randn(3), randn(3, 3)):
            try:
                results = tree_leaves(overload(x if needed == ["Tensor"] else [x]))
            except (RuntimeError, IndexError, ValueError):
                continue
            if any(isinstance(y, torch.Tensor) and torch._C._is_alias_of(x, y) for y in results):
                sharing.add(kind)
    assert {"meshgrid", "broadcast_tensors"} <= sharing <= known, sharing - known


@pytest.mark.parametrize(
    "view",
    [
        lambda y: torch.einsum("bii->bi", y), lambda y: torch.einsum("...ji", y),
        lambda y: torch.einsum("i...i -> ...i", y.transpose(0, 1)), lambda y: torch.einsum("bij->jb", y),
        lambda y: torch.einsum("bii", y), lambda y: torch.einsum("iii->i", y[:1, :1, :1]),
        lambda y: torch.broadcast_tensors(y[0, 0] * 2, y[1])[1], lambda y: F.dropout(y, training=False),
        lambda y: torch.meshgrid(y[0, 0, :1] * 2, y[1, 1], indexing="xy")[1],
        lambda y: y[1].swapaxes_(0, 1)[0], lambda y: y[1].t_()[0], lambda y: y.ravel(), lambda y: y.mH,
        lambda y: y.hsplit(2)[1], lambda y: torch.atleast_3d(y[0] + 1, y[1])[1], torch.alias_copy,
    ],
)  # fmt: skip
def test_a_write_reaches_both_the_view_and_its_source(view):
    def function(x):
        y = x * 1
        z = view(y)
        z.add_(1)
        y.mul_(2)
        return y, z

    check(function, randn(2, 4, 4), randn(3, 4, 4))


def test_a_view_in_place_changes_what_the_name_means():
    def function(x):
        y = x * 1
        y.swapaxes_(0, 1)
        return y + 1

    check(function, randn(3, 3))


@pytest.mark.parametrize(
    "write",
    [
        lambda y: y.sum_to_size(2, 4).mul_(2), lambda y: torch.exp(y + 1, out=y),
        lambda y: torch.sort(y + 1, out=(y, y.long())),
    ],
)  # fmt: skip
def test_a_write_that_is_not_supported_is_refused_rather_than_lost(write, tmp_path):
    def function(x):
        write(y := x * 1)
        return y

    torch.export.save(torch.export.export(Function(function), (randn(2, 4),)), tmp_path / "a.pt2")
    with pytest.raises(moconv.ConversionError, match="run_decompositions"):
        moconv.convert(tmp_path / "a.pt2")
    check(function, randn(2, 4))  # a live program gets that treatment
