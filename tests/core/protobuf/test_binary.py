import numpy as np
import pytest

from moconv.graph import SourceFile
from moconv.protobuf import Schema, payload
from moconv.protobuf.binary import field_head

SCHEMA = Schema("pieces", {"Numbers": "payload repeated float values = 1"})


@pytest.mark.parametrize("counts", [(1000,), (1000, 1000), (3, 1000), (1000, 3, 1000)])
def test_packed_runs_are_joined_in_order(counts, tmp_path):
    numbers = np.arange(sum(counts), dtype="<f4")
    runs = np.split(numbers, np.cumsum(counts)[:-1])
    (path := tmp_path / "numbers").write_bytes(
        b"".join(field_head(1, run.nbytes) + run.tobytes() for run in runs)
    )
    message = SCHEMA.read(file := SourceFile(path), "Numbers")
    left = payload(message, "values", file)
    assert (left is not None) == (len(counts) == 1)
    got = message.values if left is None else np.frombuffer(left.read(), "<f4")
    np.testing.assert_array_equal(got, numbers)
