"""Files of other releases and with torchvision's operators, which `write_fixtures.py` has made."""

from pathlib import Path

import numpy as np
import pytest

import moconv
from moconv.testing import check_conversion

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.parametrize("name", ["torchvision", *(f"release-2.{x}" for x in (9, 10, 12, 14))])
def test_a_stored_program(name):
    model = moconv.convert(FIXTURES / f"{name}.pt2")
    with np.load(FIXTURES / f"{name}.npz") as stored:
        arrays = list(stored.values())
    check_conversion(model, arrays[: len(model.inputs)], arrays[len(model.inputs) :])


def test_an_older_layout_gets_true_advice():
    with pytest.raises(moconv.ConversionError, match=r"2\.9 or newer"):
        moconv.convert(FIXTURES / "release-2.8.pt2")
