"""Builds models in the real TensorFlow, and compares conversions with what it computes."""

import tempfile
from collections import Counter
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import tensorflow as tf

import moconv
from moconv.testing import assert_close, assert_predicted, new_request, read, reshaped, run
from tests.support.runtime import REGISTRY

v1 = tf.compat.v1
raw = tf.raw_ops


@contextmanager
def graph_mode(v1_control_flow=False):
    (v1.disable_control_flow_v2 if v1_control_flow else v1.enable_control_flow_v2)()
    try:
        with tf.Graph().as_default() as graph:
            yield graph
    finally:
        v1.enable_control_flow_v2()


def session():
    """Without the graph optimizer, so that each operator's own kernel runs."""
    config = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return v1.Session(config=config)


class Frozen:
    """A function of some arrays as a GraphDef. `dynamic` lists the axes that have no fixed size."""

    def __init__(self, function, *arrays, dynamic=(), v1_control_flow=False, **options):
        self._function = function
        self.arrays = [np.asarray(array) for array in arrays]
        with graph_mode(v1_control_flow) as graph:
            shapes = [
                [None if at in dynamic else n for at, n in enumerate(x.shape)] for x in self.arrays
            ]
            inputs = [
                v1.placeholder(x.dtype, shape, f"x{at}")
                for at, (x, shape) in enumerate(zip(self.arrays, shapes, strict=True))
            ]
            results = tf.nest.flatten(function(*inputs))
            self.outputs = [tf.identity(y, f"y{at}").name for at, y in enumerate(results)]
            self.session = session()
        self.definition = graph.as_graph_def()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.pb")
            path.write_bytes(self.definition.SerializeToString())
            self.model = moconv.convert(path, output=self.outputs, registry=REGISTRY, **options)
            self.ir = read(self.model)

    @cached_property
    def _request(self):
        return new_request(self.ir)

    def _feed(self, arrays):
        return {f"x{at}:0": np.asarray(x) for at, x in enumerate(arrays)}

    def _expected(self, feed):
        """At other sizes than it was built for, the function is built again."""
        arrays = list(feed.values())
        if [x.shape for x in arrays] == [x.shape for x in self.arrays]:
            return self.session.run(self.outputs, feed)
        other = Frozen(self._function, *arrays)
        return other.session.run(other.outputs, feed)

    def check(self, *arrays, tolerance=2e-4, reshape=False):
        """On the first arrays, unless others are given."""
        feed = self._feed(arrays or self.arrays)
        taken = {port.name: feed[port.name] for port in self.model.inputs}
        results = (
            (new_request(reshaped(self.ir, taken)) if reshape else self._request)
            .infer(taken)
            .to_tuple()
        )
        for got, want in zip(results, self._expected(feed), strict=True):
            assert_close(got, np.asarray(want), tolerance)
        if not reshape:
            assert_predicted(self.model, results)
        return self

    @property
    def ops(self):
        return op_counts(self.model)


def op_counts(model):
    return Counter(node.op.name for graph in model.graph.with_bodies() for node in graph.nodes)


def check_saved(path, tolerance=2e-4, signature="serving_default", **feed):
    loaded = tf.saved_model.load(str(path))
    want = loaded.signatures[signature](**{key: tf.constant(x) for key, x in feed.items()})
    model = moconv.convert(path, signature=signature, registry=REGISTRY)
    assert [port.name for port in model.outputs] == sorted(want)
    for got, key in zip(run(read(model), feed), sorted(want), strict=True):
        assert_close(got, want[key].numpy(), tolerance)
    return model
