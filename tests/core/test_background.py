"""Writing on a second thread."""

import errno
import io
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moconv.background import in_background

MEGABYTE = 2**20


@given(st.lists(st.tuples(st.sampled_from([0, 1, 70_000, MEGABYTE]), st.booleans()), max_size=24))
def test_the_bytes_are_those_of_a_plain_file(steps):
    file, expected = io.BytesIO(), b"head"
    file.write(expected)
    with in_background(file) as background:
        for at, (size, is_taken_back) in enumerate(steps):
            background.write(piece := bytes([at]) * size)
            if is_taken_back:
                background.truncate(len(expected))
            else:
                expected += piece
            assert background.tell() == len(expected)
    assert (file.getvalue(), file.tell()) == (expected, len(expected))


class FailingOnce(io.BytesIO):
    def __init__(self, writes_left):
        self.writes_left = writes_left

    def writelines(self, pieces):
        self.writes_left -= 1
        if self.writes_left == 0:
            raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("failing", [1, 15, 30, 31])
def test_an_error_of_any_write_reaches_the_caller(failing):
    threads = threading.active_count()
    with pytest.raises(OSError, match="No space"), in_background(FailingOnce(failing)) as file:
        for _ in range(30):
            file.write(bytes(MEGABYTE))
    assert threading.active_count() == threads
