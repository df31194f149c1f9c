"""Runs converted models in a process of its own, which a runtime may end or hang."""

import multiprocessing
from functools import cache

_PATIENCE = 120  # seconds


class Crash(Exception):
    pass


class Failure(str):
    """A runtime's message, in the place of the results for one feed."""


class Pinned(Failure):
    """The model could not be reshaped."""


@cache
def _core():
    import openvino

    return openvino.Core()


def _request(model, precision):
    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": 2,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    }
    return _core().compile_model(model, "CPU", settings).create_infer_request()


def _attempt(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return Failure(" ".join(str(error).split())[-300:])


def in_openvino(path, feeds, precision):
    """One request takes all the feeds, so that what one leaves behind shows in the next."""
    request = _request(path, precision)
    return [_attempt(lambda x: request.infer(x).to_tuple(), feed) for feed in feeds]


def reshaped_in_openvino(path, feeds):
    def run(feed):
        model = _core().read_model(path)
        shapes = {at: list(x.shape) for at, x in enumerate(feed)}
        if isinstance(failure := _attempt(model.reshape, shapes), Failure):
            return Pinned(failure)
        return _request(model, "f32").infer(feed).to_tuple()

    return [_attempt(run, feed) for feed in feeds]


def in_onnxruntime(path, feeds):
    from tests.support.onnx_output import session_of

    session = session_of(path)
    names = [x.name for x in session.get_inputs()]
    return [_attempt(session.run, None, dict(zip(names, feed, strict=True))) for feed in feeds]


def _serve(connection):
    while job := connection.recv():
        connection.send(_attempt(*job))


class Worker:
    """Starts its process when it is first needed, and again after a crash."""

    def __init__(self):
        self._process = self._connection = None

    def run(self, runtime, path, feeds, *arguments):
        """For each feed, the outputs or a `Failure`."""
        results = self.call(runtime, path, feeds, *arguments)
        return [results] * len(feeds) if isinstance(results, Failure) else results

    def call(self, function, *arguments):
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._connection, other_end = context.Pipe()
            self._process = context.Process(target=_serve, args=[other_end], daemon=True)
            self._process.start()
            other_end.close()
        try:
            self._connection.send((function, *arguments))
            if not self._connection.poll(_PATIENCE):
                raise TimeoutError
            return self._connection.recv()
        except (EOFError, OSError) as error:
            self.close()
            raise Crash(
                "it hangs" if isinstance(error, TimeoutError) else "it ends the process"
            ) from error

    def close(self):
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None
