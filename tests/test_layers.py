"""Which part of the source may import which."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = ROOT / "core" / "moconv"

# The core's parts from the bottom up. Each may import `errors`, itself, and these.
MAY_IMPORT = {
    "errors": "",
    "hookspecs": "",
    "schedule": "",
    "graph": "",
    "background": "",
    "companions": "",
    "formats": "hookspecs",
    "registry": "formats hookspecs",
    "ops": "graph",
    "source": "graph ops",
    "protobuf": "graph",
    "rewriting": "formats graph",
    "lowerings": "graph ops",
    "compression": "background formats graph ops rewriting source",
    "weights": "background compression graph",
    "plugin": "rewriting schedule source",
    "builtin": "background compression formats graph lowerings ops plugin source weights",
    "conversion": "compression formats graph lowerings ops registry rewriting schedule source",
    "api": "conversion formats registry rewriting source",
    "verification": "api conversion formats graph registry source",
    "testing": "api builtin conversion graph registry rewriting",
    "cli": "api conversion formats graph registry source verification",
    "__init__": "conversion",
    "__main__": "cli",
}
PUBLIC = (
    "background",
    "companions",
    "compression",
    "compression.quantized",
    "compression.selection",
    "errors",
    "formats",
    "graph",
    "graph.dims",
    "graph.types",
    "lowerings",
    "ops",
    "ops.checks",
    "plugin",
    "protobuf",
    "source",
    "weights",
)


def modules_in(folder):
    """The names of its modules, and of its folders that hold any."""
    return {path.relative_to(folder).parts[0].removesuffix(".py") for path in folder.rglob("*.py")}


PARTS = modules_in(CORE)


def imports(path):
    """The modules of moconv and its plugins that a file imports when it runs."""
    pending = [ast.parse(path.read_text("utf-8"))]
    while pending:
        item = pending.pop()
        names = []
        if isinstance(item, ast.Import):
            names = [alias.name for alias in item.names]
        elif isinstance(item, ast.ImportFrom) and item.module == "moconv":
            names = [f"moconv.{alias.name}" for alias in item.names if alias.name in PARTS]
        elif isinstance(item, ast.ImportFrom):
            names = [item.module]
        elif not (isinstance(item, ast.If) and ast.unparse(item.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(item)
        yield from (name for name in names if name.startswith(("moconv.", "moconv_")))


def test_every_part_of_the_core_is_listed_above_those_that_it_imports():
    assert set(MAY_IMPORT) == PARTS
    for at, allowed in enumerate(MAY_IMPORT.values()):
        assert set(allowed.split()) <= set(list(MAY_IMPORT)[:at])


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_the_cores_layers(part):
    paths = [*CORE.glob(f"{part}.py"), *CORE.glob(f"{part}/**/*.py")]
    used = {name.split(".")[1] for path in paths for name in imports(path)}
    assert used <= {*MAY_IMPORT[part].split(), "errors", part}


def test_the_cores_tests_mirror_its_folders():
    tests = ROOT / "tests" / "core"
    for path in tests.rglob("test_*.py"):
        folder = CORE / path.parent.relative_to(tests)
        assert folder.is_dir(), path
        assert folder != CORE or (CORE / path.name.removeprefix("test_")).is_file(), path


def test_the_core_imports_no_plugin():
    assert {name.split(".")[0] for path in CORE.rglob("*.py") for name in imports(path)} == {
        "moconv"
    }


@pytest.mark.parametrize(
    "package", list(ROOT.glob("plugins/*/moconv_*")), ids=lambda path: path.name
)
def test_plugins_use_only_the_public_api(package):
    for path in package.rglob("*.py"):
        for name in imports(path):
            is_own = name.split(".")[0] == package.name
            module = name.removeprefix("moconv.")
            assert is_own or module in PUBLIC or module.startswith("lowerings."), (path, name)
