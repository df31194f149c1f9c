import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("CI", "true")  # keeps OpenVINO's usage statistics off
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its own kernels define TensorFlow
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1500)
settings.load_profile("quick")


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames and "sample" in metafunc.fixturenames:
        from tests.support.samples import WRITERS

        metafunc.parametrize("kind", WRITERS)


@pytest.fixture(scope="session")
def written_samples():
    return {}


@pytest.fixture
def sample(kind, written_samples, tmp_path_factory, tmp_path):
    """A copy, in the folder `model`, of each kind of model in turn."""
    from tests.support.samples import WRITERS

    if kind not in written_samples:
        written_samples[kind] = WRITERS[kind](tmp_path_factory.mktemp(kind))
    original = written_samples[kind]
    return original.moved(shutil.copytree(original.model.parent, tmp_path / "model"))
