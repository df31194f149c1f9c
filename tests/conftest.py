import os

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
