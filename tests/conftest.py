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


def pytest_addoption(parser):
    parser.addoption(
        "--reverse-ties", action="store_true", help="break the schedule's ties the other way"
    )


@pytest.fixture(autouse=True)
def ties(request, monkeypatch):
    """Only what the passes declare may matter, so every test has to pass in either order."""
    if request.config.getoption("reverse_ties") and not request.node.get_closest_marker("ties"):
        from moconv import schedule

        usual = schedule._in_order_of_ties
        monkeypatch.setattr(schedule, "_in_order_of_ties", lambda passes: usual(passes)[::-1])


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
