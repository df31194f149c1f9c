"""Spectra, colours, warps, filters, decoding and quantized weights, against TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf

import moconv
from moconv.testing import assert_close, normal
from tests.support.onnx_output import in_onnxruntime
from tests.support.tf_models import Frozen, check_saved, raw


def check(function, small, large, dynamic, folder):
    frozen = Frozen(function, small, dynamic=dynamic).check().check(large)
    (path := folder / "model.pb").write_bytes(frozen.definition.SerializeToString())
    as_onnx = in_onnxruntime(moconv.convert(path, output=frozen.outputs), folder)
    wanted = frozen.session.run(frozen.outputs, {"x0:0": small})
    for got, want in zip(as_onnx({"x0:0": small}), wanted, strict=True):
        assert_close(got, want)


def test_spectra(tmp_path):
    def function(x):
        z = tf.signal.stft(x, 30, 8)
        again = tf.cast(tf.abs(z), tf.complex64) * tf.exp(
            1j * tf.cast(tf.math.angle(z), tf.complex64)
        )
        moved = tf.signal.fft2d(tf.transpose(z[:, 1:, None, :5], [0, 2, 3, 1]) / (1 + 2j))
        return [
            tf.signal.irfft(again), tf.math.real(moved), tf.math.imag(tf.math.conj(moved)),
            tf.signal.irfft2d(tf.signal.rfft2d(x, [4, 16]), [4, 40]), tf.shape(z),
            tf.cast(tf.signal.ifft(tf.complex(x, -x)), tf.float32),
        ]  # fmt: skip

    check(function, normal(2, 64), normal(2, 900), [1], tmp_path)


def test_a_saved_model_leaves_out_the_complex_type(tmp_path):
    module = tf.Module()
    module.serve = tf.function(lambda x: tf.math.angle(tf.math.conj(tf.signal.rfft(x))[1:-1]))
    tf.saved_model.save(
        module, str(tmp_path), module.serve.get_concrete_function(tf.TensorSpec([16]))
    )
    check_saved(tmp_path, x=normal(16))


def test_a_complex_operator_without_a_rule_is_refused():
    with pytest.raises(moconv.ConversionError, match="complex Sum"):
        Frozen(lambda x: tf.abs(tf.reduce_sum(tf.signal.rfft(x))), normal(8))


def test_colours(tmp_path):
    def function(x):
        return tf.image.rgb_to_hsv(tf.round(tf.sigmoid(x) * 4) / 4), tf.image.hsv_to_rgb(
            tf.sigmoid(x)
        )

    check(function, normal(9, 9, 3), normal(300, 9, 3), [0], tmp_path)


@pytest.mark.parametrize(
    "method", ["area", "bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"]
)
def test_filters(method, tmp_path):
    def function(x):
        return [tf.image.resize(x, counts, method, antialias=True) for counts in ((4, 13), (11, 1))]

    check(function, normal(2, 7, 6, 3), normal(2, 300, 41, 3), [1, 2], tmp_path)


def test_a_filter_that_shifts(tmp_path):
    def function(x):
        places = {"images": x, "size": [6, 9], "scale": [0.7, 1.3], "translation": [1.2, -2.1]}
        shifted = [
            raw.ScaleAndTranslate(**places, kernel_type=k, antialias=False)
            for k in ("box", "lanczos1")
        ]
        return shifted, raw.ResizeArea(images=x, size=[3, 9], align_corners=True)

    check(function, normal(2, 7, 6, 3), normal(2, 300, 41, 3), [1, 2], tmp_path)


@pytest.mark.parametrize("fill_mode", ["CONSTANT", "NEAREST", "REFLECT", "WRAP"])
def test_warps(fill_mode, tmp_path):
    transforms = [
        [1.71, -0.63, -9.2, 0.52, 1.13, -4.1, 0.013, 0.021],
        [2.3, 0, 3.12, 0, -1.9, 0.23, 0, 0],
    ]

    def function(x):
        arguments = {"images": x, "transforms": transforms, "output_shape": [8, 9], "fill_value": 2}
        kinds = ("NEAREST", "BILINEAR")
        return [
            raw.ImageProjectiveTransformV3(**arguments, interpolation=k, fill_mode=fill_mode)
            for k in kinds
        ]

    check(function, normal(2, 5, 6, 3), normal(2, 300, 1, 3), [1, 2], tmp_path)


@pytest.mark.parametrize(("merges", "blank"), [(True, None), (False, 0)])
def test_greedy_decoding(merges, blank, tmp_path):
    def function(x):
        (labels,), costs = tf.nn.ctc_greedy_decoder(x, [tf.shape(x)[0], 0, 5], merges, blank)
        return tf.sparse.to_dense(labels, -1), labels.indices, costs

    check(function, normal(9, 3, 3), normal(400, 3, 3), [0], tmp_path)


@pytest.mark.parametrize("mode", ["MIN_COMBINED", "MIN_FIRST", "SCALED"])
@pytest.mark.parametrize("type", [tf.quint8, tf.qint8, tf.qint16])
def test_quantized_weights(mode, type):
    limits = np.iinfo(type.name[1:])
    levels = np.linspace(limits.min, limits.max, 12).reshape(4, 3).astype(type.as_numpy_dtype)

    def function(x):
        whole = tf.quantization.dequantize(tf.constant(levels, type), -1.3, 2.4, mode)
        ends = {"min_range": [-1, -4, -0.5], "max_range": [2, 1, 3]}
        return x @ whole, x @ raw.Dequantize(
            input=tf.constant(levels, type),
            **ends,
            mode=mode.replace("FIRST", "COMBINED"),
            axis=1,
            narrow_range=True,
        )

    Frozen(function, normal(2, 4)).check()
