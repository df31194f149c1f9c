"""Which part of the source may import which."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = ROOT / "core" / "moconv"

# Each part of the core may import `errors`, itself, and these.
MAY_IMPORT = {
    "hookspecs": set(),
    "schedule": set(),
    "graph": set(),
    "formats": {"hookspecs"},
    "registry": {"hookspecs"},
    "ops": {"graph"},
    "source": {"graph"},
    "protobuf": {"graph"},
    "patterns": {"graph"},
    "rewriting": {"graph", "patterns"},
    "lowerings": {"graph", "ops"},
    "passes": {"graph", "ops", "lowerings", "plugin"},
    "compression": {"graph", "ops"},
    "background": set(),
    "weights": {"background", "graph", "compression"},
    "ir": {"graph", "ops", "lowerings", "plugin", "source", "background", "compression", "weights"},
    "preprocessing": {"graph", "ops", "lowerings", "source"},
    "pass_runner": {"graph", "registry", "rewriting", "schedule", "watcher"},
    "destination": set(),
    "model": {
        "destination",
        "garbage",
        "formats",
        "graph",
        "output_files",
        "pass_runner",
        "preprocessing",
        "registry",
        "source",
    },
    "pipeline": {
        "destination",
        "garbage",
        "formats",
        "graph",
        "model",
        "pass_runner",
        "preprocessing",
        "registry",
        "source",
        "watcher",
    },
    "inspection": {"formats", "graph", "registry", "source"},
    "verification": {"api", "formats", "graph", "model", "registry", "source"},
}
PUBLIC = (
    "background",
    "companions",
    "compression",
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


def imports(path):
    """The modules of moconv and its plugins that a file imports when it runs."""
    pending = [ast.parse(path.read_text("utf-8"))]
    while pending:
        item = pending.pop()
        names = []
        if isinstance(item, ast.Import):
            names = [alias.name for alias in item.names]
        elif isinstance(item, ast.ImportFrom) and item.module == "moconv":
            names = [
                f"moconv.{alias.name}" for alias in item.names if list(CORE.glob(f"{alias.name}*"))
            ]
        elif isinstance(item, ast.ImportFrom):
            names = [item.module]
        elif not (isinstance(item, ast.If) and ast.unparse(item.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(item)
        yield from (name for name in names if name.startswith("moconv"))


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_the_cores_layers(part):
    paths = [*CORE.glob(f"{part}.py"), *CORE.glob(f"{part}/*.py")]
    assert paths
    used = {name.split(".")[1] for path in paths for name in imports(path)}
    assert used <= MAY_IMPORT[part] | {"errors", part}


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
