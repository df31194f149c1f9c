"""Calls the console script's function in this process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace

import pytest

from moconv.cli import main


def moconv_command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return SimpleNamespace(status=stop.value.code, out=out.getvalue(), err=err.getvalue())
