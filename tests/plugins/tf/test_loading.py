"""Variables get the values that TensorFlow gives them as it loads a model."""

import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

import moconv
from moconv import ConversionError
from moconv.testing import assert_close, normal, read, run
from tests.support.tf_models import graph_mode, session, v1

X, W, AVERAGE = normal(2, 4), normal(4, 3, seed=1), normal(4, 3, seed=2)


def network(resource):
    w = v1.get_variable("w", initializer=W, use_resource=resource)
    average = v1.get_variable("average", initializer=AVERAGE, use_resource=resource)
    x = v1.placeholder(tf.float32, X.shape, "x")
    return x, tf.matmul(x, w, name="y"), w, average


def converted(path, **options):
    return run(read(moconv.convert(path, **options)), [X])[0]


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("chosen", [0, 1, 2])
def test_the_saver_that_the_meta_graph_names(chosen, resource, tmp_path):
    prefix = str(tmp_path / "model")
    with graph_mode(), session() as running:
        _, _, w, _ = network(resource)
        savers = [v1.train.Saver(), v1.train.Saver({"average": w}, reshape=True), v1.train.Saver()]
        running.run(v1.global_variables_initializer())
        savers[0].save(running, prefix)
        savers[chosen].export_meta_graph(f"{prefix}.meta")
    with graph_mode(), session() as running:
        v1.train.import_meta_graph(f"{prefix}.meta").restore(running, prefix)
        assert_close(converted(f"{prefix}.meta", output="y"), running.run("y:0", {"x:0": X}))


def test_a_bare_graph_whose_savers_disagree(tmp_path):
    with graph_mode() as graph, session() as running:
        _, _, w, _ = network(resource=False)
        running.run(v1.global_variables_initializer())
        v1.train.Saver().save(running, str(tmp_path / "both"))
        v1.train.Saver({"average": w}).save(running, str(tmp_path / "one"))
    path = tf.io.write_graph(graph, str(tmp_path), "graph.pbtxt")
    assert_close(converted(path, output="y", input_checkpoint=tmp_path / "one"), X @ W)
    with pytest.raises(ConversionError, match=r"different tensors, \['average', 'w'\].*\.meta"):
        moconv.convert(path, output="y", input_checkpoint=tmp_path / "both")


def save(folder, main_op, resource=False, place="saved_model_main_op"):
    with graph_mode(v1_control_flow=True), session() as running:
        x, y, w, average = network(resource)
        running.run(v1.global_variables_initializer())
        target = tf.group(main_op(w, average))
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(running, ["serve"], signatures)
        builder.save()
    file = folder / "saved_model.pb"
    model = saved_model_pb2.SavedModel.FromString(file.read_bytes())
    if place == "__saved_model_init_op":
        model.meta_graphs[0].signature_def[place].outputs[place].name = target.name
    else:
        model.meta_graphs[0].collection_def[place].node_list.value.append(target.name)
    file.write_bytes(model.SerializeToString())


def check_loaded(folder):
    with graph_mode(), session() as running:
        v1.saved_model.load(running, ["serve"], str(folder))
        assert_close(converted(folder), running.run("y:0", {"x:0": X}))


@pytest.mark.parametrize(
    "place", ["legacy_init_op", "saved_model_main_op", "__saved_model_init_op"]
)
def test_a_main_op_wherever_it_is_named(place, tmp_path):
    save(tmp_path, lambda w, average: w.assign(average), place=place)
    check_loaded(tmp_path)


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize(
    "main_op",
    [
        lambda w, average: w.assign(w * 2 + tf.split(average, 2)[1][0]),
        lambda w, average: w.assign_sub(average),
        lambda w, average: average.assign(tf.random.normal(W.shape)),
    ],
)
def test_what_a_main_op_computes(main_op, resource, tmp_path):
    save(tmp_path, main_op, resource)
    check_loaded(tmp_path)


def test_a_local_variable_of_a_model_without_a_checkpoint(tmp_path):
    with graph_mode(), session() as running:
        x = v1.placeholder(tf.float32, X.shape, "x")
        y = tf.matmul(x, v1.get_local_variable("w", initializer=W), name="y")
        main_op = v1.local_variables_initializer()
        v1.saved_model.simple_save(running, str(tmp_path), {"x": x}, {"y": y}, main_op)
    check_loaded(tmp_path)


@pytest.mark.parametrize(
    "main_op",
    [
        lambda w, average: w.assign(tf.random.normal(W.shape)),
        lambda w, average: [w.assign(average), average.assign(w)],
        lambda w, average: [w.assign(average), w.assign_add(average)],
        lambda w, average: v1.scatter_update(w, [0], average[:1]),
        lambda w, average: tf.cond(average[0, 0] > 0, lambda: w.assign(average), lambda: w + 0),
    ],
)
def test_a_main_op_without_one_result_is_refused(main_op, tmp_path):
    save(tmp_path, main_op)
    with pytest.raises(ConversionError, match=r"'w'.*main op.*export the model without it"):
        moconv.convert(tmp_path)


def test_a_tf2_resource_that_assigns_as_it_loads_is_refused(tmp_path):
    class Doubling(tf.saved_model.experimental.TrackableResource):
        def _create_resource(self):
            return tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=(), shared_name="doubling")

        def _initialize(self):
            return module.w.assign(module.w * 2)

    module = tf.Module()
    module.w, module.resource = tf.Variable(W), Doubling()
    serve = tf.function(lambda x: x @ module.w, input_signature=[tf.TensorSpec(X.shape)])
    tf.saved_model.save(module, tmp_path, serve)
    with pytest.raises(ConversionError, match="changes this variable as it runs or loads"):
        moconv.convert(tmp_path)


def test_verify_loads_the_source_the_same_way(tmp_path):
    save(tmp_path / "model", lambda w, average: w.assign(average))
    assert moconv.verify(tmp_path / "model").matches
