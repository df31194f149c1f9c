"""Keras 2 and Keras 3 models, exported as SavedModels."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from hypothesis import settings

import moconv
from moconv import ConversionError
from moconv.testing import normal
from tests.support.tf_models import check_saved, op_counts

VERSIONS = pytest.mark.parametrize("library", [tf_keras, keras], ids=["keras2", "keras3"])
FAMILIES = {
    "ConvNeXtTiny": 64, "DenseNet121": 64, "EfficientNetB0": 64, "EfficientNetV2B0": 64,
    "InceptionResNetV2": 96, "InceptionV3": 96, "MobileNet": 64, "MobileNetV2": 64,
    "MobileNetV3Small": 64, "MobileNetV3Large": 64, "NASNetMobile": 72, "ResNet50": 64,
    "ResNet50V2": 64, "VGG16": 32, "VGG19": 32, "Xception": 80,
}  # fmt: skip


def exported(model, path, *shape):
    function = tf.function(lambda x: {"y": model(x)}, autograph=False)
    module = tf.Module()
    module.weights = function.get_concrete_function(tf.TensorSpec(shape, name="x")).variables
    tf.saved_model.save(
        module, path, function.get_concrete_function(tf.TensorSpec(shape, name="x"))
    )
    return path


def randomized(model):
    for at, weight in enumerate(model.weights):
        weight.assign(normal(*weight.shape, seed=at) / 2)
    return model


@VERSIONS
@pytest.mark.parametrize(
    ("layer", "op"),
    [
        (lambda layers: layers.LSTM(5), "LSTMSequence"),
        (
            lambda layers: layers.LSTM(5, return_sequences=True, go_backwards=True, use_bias=False),
            "LSTMSequence",
        ),
        (lambda layers: layers.LSTM(70, implementation=1, recurrent_dropout=0.1), "LSTMSequence"),
        (lambda layers: layers.Bidirectional(layers.GRU(5, return_sequences=True)), "GRUSequence"),
        (lambda layers: layers.GRU(5, reset_after=False), "GRUSequence"),
        (lambda layers: layers.LSTM(5, activation="relu"), "Loop"),
        (lambda layers: layers.GRU(5, recurrent_activation="hard_sigmoid"), "Loop"),
        (lambda layers: layers.SimpleRNN(5, return_sequences=True), "Loop"),
    ],
)
def test_a_recurrent_layer_is_a_sequence_op_where_that_is_exact(library, layer, op, tmp_path):
    model = randomized(library.Sequential([library.Input((None, 3)), layer(library.layers)]))
    path = exported(model, tmp_path, None, None, 3)
    counts = op_counts(check_saved(path, x=normal(2, 6, 3)))
    assert counts.keys() & {"LSTMSequence", "GRUSequence", "Loop"} == {op}


@VERSIONS
def test_a_mask_holds_the_state(library, tmp_path):
    layers = [library.Input((None, 3)), library.layers.Masking(), library.layers.LSTM(4)]
    x = normal(2, 6, 3) * np.float32([[1, 0, 1, 1, 0, 0], [0, 1, 1, 1, 1, 1]])[..., None]
    check_saved(exported(randomized(library.Sequential(layers)), tmp_path, None, None, 3), x=x)


@VERSIONS
def test_a_stateful_layer_is_refused(library, tmp_path):
    layers = [library.Input((4, 3), batch_size=1), library.layers.GRU(4, stateful=True)]
    model = library.Sequential(layers)
    exported(model, tmp_path, 1, 4, 3)
    with pytest.raises(ConversionError, match="changes this variable as it runs"):
        moconv.convert(tmp_path)


@VERSIONS
@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
def test_a_keras_file_gets_the_line_that_exports_it(library, name, tmp_path):
    library.Sequential([library.Input((3,)), library.layers.Dense(2)]).save(tmp_path / name)
    with pytest.raises(ConversionError, match=rf"load_model\('{name}'.*\.export\("):
        moconv.convert(tmp_path / name)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_application(family, tmp_path):
    if family != "MobileNetV3Small" and settings().max_examples < 1000:
        pytest.skip("slow: run with --hypothesis-profile thorough")
    keras.utils.set_random_seed(0)
    size = FAMILIES[family]
    model = getattr(keras.applications, family)(
        weights=None, input_shape=(size, size, 3), classes=10, classifier_activation=None
    )
    # Real statistics, or the signal would fade, and real sizes for ConvNeXt's tiny scales.
    x = np.random.default_rng(0).uniform(0, 255, (16, 8, 8, 3)).astype(np.float32)
    x = x.repeat(size // 8, 1).repeat(size // 8, 2)
    for layer in model.layers:
        layer.momentum = 0.0
        if hasattr(layer, "gamma") and layer.gamma is not None:
            layer.gamma.assign(np.full(layer.gamma.shape, 0.5))
            if getattr(layer, "beta", None) is not None:
                layer.beta.assign(np.full(layer.beta.shape, 0.3))
    model(x, training=True)
    model.export(
        tmp_path, input_signature=[tf.TensorSpec([None, size, size, 3], name="x")], verbose=False
    )
    assert np.ptp(model(x[:2]), axis=0).mean() > 1e-3 * np.abs(model(x[:2])).mean()
    transposes = op_counts(check_saved(tmp_path, 1e-3, x=x[:2]))["Transpose"]
    assert transposes <= 2 or family == "ConvNeXtTiny"
