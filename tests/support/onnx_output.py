"""Runs what moconv writes as ONNX."""

import onnx
import onnxruntime


def session_of(path):
    onnx.checker.check_model(path, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, settings)


def in_onnxruntime(model, folder, **saving):
    """A function from named inputs to the list of outputs."""
    session = session_of(model.save(folder / "written.onnx", **saving)[0])
    return lambda feed: session.run(None, feed)
