"""The shape of the package: which way imports point, what start-up loads, and what the build declares."""

import ast
import inspect
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import natbn

ROOT = Path(__file__).parents[1]
SOURCES = sorted(path.relative_to(ROOT) for path in (ROOT / "natbn").rglob("*.py"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LAYERS = [
    {"__main__"},
    {"cli"},
    {"__init__"},
    {"estimators", "plot", "reports"},
    {"evaluation"},
    {"learning"},
    {"scores"},
    {"families"},
    {"ensembles"},
    {"network"},
    {"drawing", "formats"},
    {"inference"},
    {"data"},
    {"model"},
    {"nml"},
    {"clock", "extras", "files", "parallel", "words"},
    {"errors"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imports(path):
    """The dotted names that a file imports anywhere, each as a list."""
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_down():
    upward = []
    for path in SOURCES:
        own = Path(path.parts[1]).stem
        for package, *inside in imports(path):
            part = inside[0] if inside and inside[0] in DEPTH else "__init__"
            if package == "natbn" and part != own and DEPTH[part] <= DEPTH[own]:
                upward.append(f"{path} imports {part}")
    assert not upward


def test_kernels_import_nothing_from_the_python_layer():
    kernels = sorted(ROOT.glob("natbn_core/*/*.p[xy][dxi]"))
    assert kernels
    assert not [path.name for path in kernels if re.search(rb"^\s*(from|import) natbn\b", path.read_bytes(), re.M)]


def test_importing_natbn_loads_no_library_but_numpy():
    script = "import sys, numpy; before = set(sys.modules); import natbn; print(*set(sys.modules) - before)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    loaded = {name.partition(".")[0] for name in printed.split()}
    others = {name for name in loaded - sys.stdlib_module_names if "cython" not in name}
    assert others - {"numpy", "natbn_core"} == {"natbn"}


def test_the_dependencies_are_the_libraries_that_the_source_imports():
    used = {name[0] for path in SOURCES for name in imports(path)} - sys.stdlib_module_names - {"natbn", "natbn_core"}
    optional = {"matplotlib", "pandas", "polars", "scipy", "sklearn"}
    assert used - optional == {re.match(r"\w+", line)[0] for line in PROJECT["dependencies"]}


def test_the_version_is_the_declared_one():
    assert natbn.__version__ == PROJECT["version"]


@pytest.mark.parametrize("suffix", ["pyx", "pyi"])
def test_the_build_lists_every_kernel(suffix):
    listed = ast.literal_eval(re.search(r"kernels = (\{.*?\})", (ROOT / "natbn_core/meson.build").read_text(), re.S)[1])
    found = sorted((path.parent.name, path.stem) for path in ROOT.glob(f"natbn_core/*/*.{suffix}"))
    assert [(folder, name) for folder, names in listed.items() for name in names] == found


def test_the_build_lists_every_subpackage():
    listed = ast.literal_eval(re.search(r"packages = (\[.*?\])", (ROOT / "meson.build").read_text(), re.S)[1])
    assert listed == sorted(path.parent.as_posix()[6:] for path in SOURCES[1:] if path.name == "__init__.py")


def test_every_public_signature_can_be_read():
    classes = [natbn.Dataset, natbn.Ensemble, natbn.Network, natbn.Posterior]
    found = [getattr(home, name) for home in (natbn, natbn.plot, *classes) for name in dir(home) if name[0] != "_"]
    assert all(inspect.signature(own) for own in found if inspect.isfunction(own))
