"""The reference of ops and lowerings is complete and current."""

import pytest

from docs.update_reference import PAGE, entries, modules, reference
from moconv import ops


def test_the_page_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: make docs"


@pytest.mark.parametrize("module", list(modules()), ids=lambda module: module.__name__)
def test_every_public_name_has_a_docstring(module):
    assert module.__doc__
    assert [entry.signature for entry in entries(module) if not entry.doc] == []


def test_every_op_is_on_the_page():
    page = reference()
    assert [op.name for op in ops.STANDARD if f"\n{op.name}(" not in page] == []
