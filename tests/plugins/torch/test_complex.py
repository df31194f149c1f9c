"""Complex tensors and Fourier transforms, which become pairs of reals."""

import pytest
import torch
from torch import fft, nn

import moconv
from moconv.testing import assert_close, check_conversion
from tests.support.onnx_output import in_onnxruntime
from tests.support.torch_models import Function, check, converted, expected, randn

pytestmark = pytest.mark.filterwarnings("ignore")


def arithmetic(x):
    z, w = torch.complex(x, x.flip(0)), torch.polar(x.abs() + 1, x * 2)
    return (
        z * w, z / w, z + 1j, 2 - z, x * z, z * (1 + 2j), z @ w.mT.conj(), z.abs(), z.angle(), z.exp(),
        z.real, z.imag, z**2, w**0.5, (1j * x).exp(), z.sum(0), torch.cat([z, x], 1), z[1:, [0, 2]],
        torch.where(x > 0, z, 1j), torch.einsum("ab,cb->ac", z, w), x.to(torch.complex64), z.shape[0] * x,
        nn.functional.pad(z, (1, 2), value=3), torch.view_as_complex(x.unflatten(1, (-1, 2))).T,
    )  # fmt: skip


def transforms(x):
    z = torch.complex(x, x.flip(0))
    kinds = [(f, x) for f in (fft.fft, fft.rfft, fft.ihfft, fft.rfft2, fft.ihfftn, fft.ifft2)]
    kinds += [(f, z) for f in (fft.ifft, fft.irfft, fft.hfft, fft.fftn, fft.irfft2, fft.hfft2)]
    return (
        [f(y, norm=norm) for f, y in kinds for norm in (None, "ortho", "forward")],
        fft.rfft(x, 5, 0), fft.irfft(z, 7), fft.irfft(z, 30), fft.fft2(z, (3, 9)), fft.irfft(x),
        fft.irfftn(z, (4, -1)), fft.fftshift(z), fft.ifftshift(x, 0), fft.fftfreq(7, 0.5), fft.rfftfreq(6),
    )  # fmt: skip


def spectrograms(x):
    signal, windows = (
        x.T.repeat(1, 9),
        (torch.hamming_window, torch.blackman_window, torch.bartlett_window),
    )
    plain = torch.stft(signal, 16, 4, window=torch.hann_window(16), return_complex=True)
    odd = {
        "n_fft": 14,
        "hop_length": 5,
        "win_length": 12,
        "window": torch.hamming_window(12),
        "normalized": True,
    }
    whole = torch.stft(signal[0], **odd, onesided=False, return_complex=True)
    return (
        plain, whole, torch.istft(plain * 1j, 16, 4, window=torch.hann_window(16)),
        torch.istft(whole, **odd, length=40), torch.stft(signal, 8, center=False, return_complex=False),
        [f(n, periodic) for f in windows for n in (1, 6) for periodic in (True, False)],
    )  # fmt: skip


def writes(x):
    z = torch.complex(x, -x)
    z[1:, :2] *= 1j
    z.imag[0] = 5
    z[:, 3] = x[:, 0]
    return z.mul_(2), torch.view_as_real(z)


@pytest.mark.parametrize("family", [arithmetic, transforms, spectrograms, writes])
def test_a_family(family, tmp_path):
    x = randn(7, 6)
    model = check(family, x, randn(300, 6, seed=1))
    for got, wanted in zip(
        in_onnxruntime(model, tmp_path)({"x": x.numpy()}), expected(family, x), strict=True
    ):
        assert_close(got, wanted)


def test_the_core_operator_set():
    check(
        lambda x: fft.irfft2(fft.fft(fft.rfft2(x, norm="ortho")) * 2j, x.shape),
        randn(7, 6),
        core=True,
    )


def test_complex_ports_and_buffers():
    layer, z = nn.Module(), torch.complex(randn(3, 4), randn(3, 4, seed=1))
    layer.register_buffer("turns", z.T[1:].conj())
    module = Function(lambda x, layer: layer.turns @ x, [layer])
    model = moconv.convert(module, example_input=z)
    check_conversion(
        model, [torch.view_as_real(z).numpy()], [torch.view_as_real(module(z)[0]).numpy()]
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda z: z.sin(),
        lambda z: z.bool(),
        lambda z: z.add(z, alpha=1j),
        lambda z: (z.conj().mul_(2), z),
    ],
)
def test_what_has_no_rule_is_refused(function):
    with pytest.raises(moconv.ConversionError):
        converted(lambda x: function(torch.complex(x, x)), randn(3))
