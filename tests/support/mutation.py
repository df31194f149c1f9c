"""`python -m tests.support.mutation COUNT SEED MODEL [FLAG ...]` damages a model again and again.

Under caps on memory and time, each copy has to convert or be refused by an error that was meant.
"""

import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import moconv
from moconv.source.extraction import MISFIT

MEMORY, SECONDS = 3 * 2**30, 10
WORDS = [b"0", b"-1", b"1", b"2", b"99", b"4000000000", b"1e99", b"nan", b""]


def mutated(data, draw):
    at = draw.randrange(len(data))
    kind = draw.randrange(8)
    numbers = list(re.finditer(rb"(?<![\w.])-?\d+(?![\w.])", data)) if data.isascii() else []
    if kind == 0:
        return data[:at]
    if kind == 1:
        return data[:at] + data[at + draw.randint(1, 40) :]
    if kind == 2:
        return data[:at] + data[draw.randrange(len(data)) :][:40] + data[at:]
    if numbers and kind < 6:
        number = draw.choice(numbers)
        return data[: number.start()] + draw.choice(WORDS) + data[number.end() :]
    at = draw.choice([at, at % 600, len(data) - 1 - at % 600 % len(data)])  # weights lie in between
    return (
        data[:at]
        + bytes([draw.choice([0, 1, 2, 3, 127, 255, draw.randrange(256)])])
        + data[at + 1 :]
    )


def outcome(model, output, **options):
    signal.alarm(SECONDS)
    try:
        moconv.inspect(model, registry=options["registry"])
        moconv.convert(model, **options).save(output)
        return "converted"
    except Exception as error:
        is_meant = isinstance(error, moconv.ConversionError | moconv.UsageError)
        if is_meant and MISFIT not in str(error) and "not enough memory" not in str(error):
            return "refused"
        return "FAILED " + traceback.format_exc()[-1500:]
    finally:
        signal.alarm(0)


def main(count, seed, model, *flags):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"over {SECONDS} s"))
    options = {key[2:]: value for key, value in zip(flags[::2], flags[1::2], strict=True)}
    draw, outcomes, registry = random.Random(seed), Counter(), moconv.Registry()
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(Path(model).parent, Path(scratch, "model"))
        model = folder / Path(model).name
        files = moconv.convert(model, registry=registry, **options).origin.files
        for _ in range(int(count)):
            sound = (file := draw.choice(files)).read_bytes()
            file.write_bytes(mutated(sound, draw))
            outcomes[outcome(model, Path(scratch, "ir"), registry=registry, **options)] += 1
            file.write_bytes(sound)
    for name, times in outcomes.most_common():
        print(times, name)
    sys.exit(any(name.startswith("FAILED") for name in outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
