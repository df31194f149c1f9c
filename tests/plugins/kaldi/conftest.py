from functools import cache

import pytest

from tests.support import nnet3_recipes
from tests.support.kaldi import nnet3


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    """The path of a small network, by the name of its recipe and that recipe's options."""

    @cache
    def made(name, **options):
        return nnet3(tmp_path_factory.mktemp(name), getattr(nnet3_recipes, name)(**options))

    return made
