import numpy as np
import pytest

from moconv import ops
from moconv.lowerings.basics import sizes
from moconv.testing import assert_close, model_of, normal, read, run, tensor
from tests.support.bfloat16 import compiled


@pytest.mark.parametrize(("op", "by_numpy"), [(ops.DFT, np.fft.fftn), (ops.IDFT, np.fft.ifftn)])
@pytest.mark.parametrize("length", [1, 2, 900, 100_003])
def test_a_transform_of_any_length_is_accurate(op, by_numpy, length):
    x, data = tensor("x", None, 3, 2), normal(length, 3, 2)
    ir = read(model_of([x], op(x, [0, 1], sizes(x, [0, 1]) + np.array([0, 2]))))
    z = by_numpy(data[..., 0] + 1j * data[..., 1], (length, 5), (0, 1))
    wanted = np.stack([z.real, z.imag], -1).astype(np.float32)
    assert_close(run(ir, [data])[0], wanted, 2e-5)
    assert np.linalg.norm(compiled(ir)([data])[0] - wanted) < 0.02 * np.linalg.norm(wanted)
