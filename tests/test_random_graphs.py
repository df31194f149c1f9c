"""A few random graphs for each framework, and what finding faults in many relies on."""

import os
from contextlib import closing

import numpy as np
import pytest

from tests.support.random_graphs.campaign import findings
from tests.support.random_graphs.comparison import NOISE, difference, with_noise
from tests.support.random_graphs.generator import generate
from tests.support.random_graphs.runtimes import Crash, Worker
from tests.support.random_graphs.shrinking import shrunk
from tests.support.random_graphs.spellings import FRAMEWORKS, spelling_of
from tests.support.random_graphs.trial import FAULTS

COUNTS = {"onnx": 10, "tf": 6, "torch": 4}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_random_graphs(framework):
    found = list(findings(framework, range(COUNTS[framework]), shrink=False))
    assert not [str(x) for x in found if x.verdict.outcome in ("invalid", *FAULTS)]
    assert sum(x.verdict.outcome == "right" for x in found) >= len(found) / 2


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_program_has_the_shapes_that_it_states(framework):
    spelling = spelling_of(framework)
    for seed in range(15):
        program = generate(seed, spelling)
        assert program == generate(seed, spelling)
        shapes = {step.name: step.shape(1) for step in program.steps}
        (results,) = spelling.evaluate(program, [spelling.feed(program, 1)])
        assert [list(y.shape) for y in results] == [shapes[name] for name in program.outputs]


@pytest.mark.parametrize("precision", NOISE)
def test_noise_does_not_excuse_a_shifted_result(precision):
    spelling = spelling_of("onnx")
    program = generate(0, spelling)
    program = program._replace(outputs=(program.inputs[0].name,)).pruned()
    feeds = [program.feed(2)]
    ((want,),) = spelling.evaluate(program, feeds)
    noisy = spelling.evaluate(with_noise(program, NOISE[precision], 0), feeds)[0]
    assert not np.array_equal(noisy[0], want)
    assert not difference(noisy[0], want, precision, noisy)
    assert difference(np.roll(want, 1), want, precision, noisy)
    assert difference(want * np.nan, want, precision, noisy)


def test_a_failure_shrinks_to_its_operator():
    def has_concat(program):
        return any(step.kind == "concat" for step in program.steps)

    programs = (generate(seed, spelling_of("onnx")) for seed in range(30))
    for program in filter(has_concat, programs):
        assert {step.kind for step in shrunk(program, has_concat).steps} == {"input", "concat"}


def test_the_worker_outlives_a_crash():
    with closing(Worker()) as worker:
        with pytest.raises(Crash):
            worker.call(os._exit, 1)
        assert worker.call(abs, -1) == 1
