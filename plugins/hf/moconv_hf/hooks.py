"""What this plugin gives the core. Every command imports this module, so it stays light."""

import re
from collections.abc import Iterable
from pathlib import Path

from moconv import hookimpl
from moconv.formats import Frontend, Operators, Option, Runner, lazy_function, lazy_hook

MOCONV_API = 1
FRAMEWORK = "hf"

_OPTIONS = [Option("no_tokenizer", "Leave out the IRs of the tokenizer.", bool)]
_RUNNER = Runner(
    "transformers",
    Path(__file__).with_name("runner.py"),
    "Install transformers and torch, or name an environment that has them with --reference.",
    keeps_state=True,
)


def _detect(path: Path, head: bytes) -> bool:
    """A folder with a config, that config, or safetensors: a length and then JSON."""
    if path.is_dir():
        return (path / "config.json").is_file() and not (path / "saved_model.pb").exists()
    is_config = path.name == "config.json" and re.search(rb'"(model_type|architectures)"', head)
    return bool(is_config or re.match(rb'(?s).{4}\0{4}\{\s*"', head))


def _listing(operators: Operators) -> Operators:
    from moconv_hf.families import ALL

    return {"model types": {family.model_type for family in ALL}}


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK,
        _detect,
        lazy_function("moconv_hf.reader:read"),
        suffixes=[".safetensors"],
        options=_OPTIONS,
        listing=_listing,
        runner=_RUNNER,
        describe=lazy_function("moconv_hf.reader:describe"),
        is_extensible=True,
    )


extend = lazy_hook(FRAMEWORK, "moconv_hf.families:ALL")
extract = lazy_hook(FRAMEWORK, "moconv_hf.extractors:ALL")
replace_pattern = lazy_hook(FRAMEWORK, "moconv_hf.equalization:ALL")
