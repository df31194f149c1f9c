"""Operators, random attributes and whole networks, beside the real MXNet."""

import subprocess

import pytest

import moconv
from moconv.testing import read
from tests.support.bfloat16 import check_in_bfloat16
from tests.support.mxnet import PYTHON, arrays, check, compare, write_cases

NEED_SOME_SIZES = ("indexing", "normalization")  # gather_nd's depth, and LRN's channels


def check_all(subtests, cases, **options):
    for case in cases:
        with subtests.test(case=case.name):
            check(case, **options)


def test_operators(tmp_path, subtests):
    cases = write_cases(tmp_path, "operators")
    check_all(subtests, cases)
    check_all(subtests, [c for c in cases if c.name not in NEED_SOME_SIZES], dynamic=True)
    feed, wanted = arrays(tmp_path / "positions")
    shapes = {name: [None] * x.ndim for name, x in feed.items()}
    model = moconv.convert(tmp_path / "positions" / "net-0000.params", input=shapes)
    check_in_bfloat16(read(model), feed, wanted.values())


@pytest.mark.parametrize("kind", ["convolution", "deconvolution", "pooling", "reshape"])
def test_random_attributes(kind, tmp_path, subtests):
    cases = write_cases(tmp_path, "attributes", kind, "100")
    check_all(subtests, cases)
    check_all(subtests, cases[::2], dynamic=True)


def test_the_model_zoo(tmp_path, subtests):
    networks = """alexnet:64 densenet121:224 inceptionv3:299 mobilenet0.25:64 mobilenetv2_0.25:64
        resnet18_v1:64 resnet18_v2:64 squeezenet1.1:224 vgg11_bn:32"""
    check_all(subtests, write_cases(tmp_path, "networks", *networks.split()), tolerance=1e-3)


@pytest.mark.parametrize(
    "network",
    [
        "ssd_512_mobilenet1.0_voc:512",
        "yolo3_darknet53_voc:416",
        "fcn_resnet50_ade:480",
        "deeplab_resnet50_ade:480",
    ],
)
def test_gluoncv(network, tmp_path):
    if not PYTHON.exists() or subprocess.call([PYTHON, "-c", "import gluoncv"]):
        pytest.skip("GluonCV is not installed in MXNet's environment")
    (case,) = write_cases(tmp_path, "networks", network)
    feed, wanted = arrays(case)
    if network.startswith(("ssd", "yolo")):  # rounding reorders equal scores, so check two halves
        candidates = dict([wanted.popitem()])
        compare(case, candidates, wanted, output=list(wanted))
        wanted = candidates
    compare(case, feed, wanted, tolerance=1e-3, output=list(wanted))
