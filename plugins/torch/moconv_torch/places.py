"""Finds the user's own line in a traceback."""

import re

_FRAME = re.compile(r'File "([^"\n]*)", line (\d+), in \S+\n *(.*)')
_NOT_OWN = re.compile(
    r"-packages[/\\](torch|sympy)[/\\]|moconv_torch|contextlib|^<(?!stdin|string|ipython)"
)


def is_own_code(file: str) -> bool:
    return not _NOT_OWN.search(file)


def place_in(stack_trace: str) -> str:
    own = [frame for frame in _FRAME.findall(stack_trace) if is_own_code(frame[0])]
    return "{}:{}: {}".format(*own[-1])[:300] if own else ""
