"""Converts one program in each mode, and judges what the runtimes make of it."""

from functools import cached_property
from typing import NamedTuple

import moconv
from tests.support.random_graphs import runtimes
from tests.support.random_graphs.comparison import NOISE, NOISY_RUNS, difference, with_noise
from tests.support.random_graphs.program import SIZINGS
from tests.support.runtime import REGISTRY

MODES = ("f32", "bf16", "reshape", "onnx")
"""The IR at open sizes in two precisions, the IR of fixed sizes reshaped, and ONNX output."""
OUTCOMES = ("right", "sensitive", "invalid", "refused", "unusable", "wrong", "crashed")
"""From best to worst. A sensitive result differs, but no more than rounding explains. An invalid
program is one that its framework cannot run or export."""
FAULTS = OUTCOMES[4:]


class Verdict(NamedTuple):
    outcome: str
    detail: str = ""


def worst(verdicts):
    return max(verdicts, key=lambda verdict: OUTCOMES.index(verdict.outcome))


class Trial:
    def __init__(self, program, spelling, worker, folder):
        self._program, self._spelling, self._worker, self._folder = (
            program,
            spelling,
            worker,
            folder,
        )
        self._feeds = [spelling.feed(program, at) for at in range(len(SIZINGS))]
        self._expected = spelling.evaluate(program, self._feeds)
        self._path, self._options = spelling.save(program, folder)
        self._noisy = {}

    def verdict(self, mode):
        try:
            results = self._results(mode)
        except moconv.ConversionError as error:
            return Verdict("refused", " ".join(str(error).partition(": ")[2].split())[:300])
        except runtimes.Crash as crash:
            return Verdict("crashed", str(crash))
        except Exception as error:
            return Verdict("crashed", f"moconv raises {error!r}")
        precision = "bf16" if mode == "bf16" else "f32"
        return worst(self._judged(outputs, at, precision) for at, outputs in enumerate(results))

    def _results(self, mode):
        run, feeds = self._worker.run, self._feeds
        if mode == "reshape":
            shapes = ",".join(str(x.shape()).replace(" ", "") for x in self._program.inputs)
            path = self._converted(input=shapes).save(self._folder / "fixed.xml")[0]
            return run(runtimes.reshaped_in_openvino, path, feeds)
        if mode == "onnx":
            return run(
                runtimes.in_onnxruntime, self._open.save(self._folder / "open.onnx")[0], feeds
            )
        return run(runtimes.in_openvino, self._open_ir, feeds, mode)

    def _converted(self, **options):
        return moconv.convert(self._path, registry=REGISTRY, **self._options, **options)

    @cached_property
    def _open(self):
        return self._converted()

    @cached_property
    def _open_ir(self):
        return self._open.save(self._folder / "open.xml")[0]

    def _judged(self, outputs, sizing, precision):
        where = f"at the {SIZINGS[sizing]} sizes"
        if isinstance(outputs, runtimes.Failure):
            if not self._spelling.accepts(self._path, self._feeds[sizing]):
                return Verdict("refused", f"PyTorch's export rules out the {SIZINGS[sizing]} sizes")
            is_pinned = isinstance(outputs, runtimes.Pinned)
            return Verdict("refused" if is_pinned else "unusable", f"{where}: {outputs}")
        outcome = "right"
        for at, (got, want) in enumerate(zip(outputs, self._expected[sizing], strict=True)):
            fault = difference(got, want, precision)
            for count in NOISY_RUNS:
                if fault:
                    noisy = [results[sizing][at] for results in self._under_noise(precision, count)]
                    outcome, fault = "sensitive", difference(got, want, precision, noisy)
            if fault:
                return Verdict("wrong", f"{self._program.outputs[at]} {where}: {fault}")
        return Verdict(outcome)

    def _under_noise(self, precision, count):
        results = self._noisy.setdefault(precision, [])
        for run in range(len(results), count):
            program = with_noise(self._program, NOISE[precision], run)
            results.append(self._spelling.evaluate(program, self._feeds))
        return results[:count]
