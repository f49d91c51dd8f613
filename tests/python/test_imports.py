"""The rules on imports that import-linter's contracts, in pyproject.toml, cannot state."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "python"
HEAVY = {
    "distributed",
    "google",
    "jinja2",
    "loky",
    "matplotlib",
    "numpy",
    "pandas",
    "rich",
    "scipy",
    "yaml",
}
# Each takes from half a million to several million instructions, and a plain run needs none.
SLOW = {
    "copy",
    "csv",
    "difflib",
    "heapq",
    "html",
    "shlex",
    "shutil",
    "tempfile",
    "textwrap",
    "tomli_w",
}
TOML_READERS = {"tomli", "tomllib"}  # as slow, and a run of ns-3's files needs neither


def name_of(path):
    return ".".join(path.relative_to(SOURCES).with_suffix("").parts).removesuffix(".__init__")


@pytest.fixture(scope="module")
def trees():
    return {path: ast.parse(path.read_bytes()) for path in SOURCES.glob("rocelab/**/*.py")}


def imports_under(node, path):
    """Each import's line and dotted name, which may end in the name of a member."""
    for each in ast.walk(node):
        if isinstance(each, ast.Import):
            yield from ((each.lineno, alias.name) for alias in each.names)
        elif isinstance(each, ast.ImportFrom):
            package = ".".join(path.relative_to(SOURCES).parts[:-1])
            module = resolve_name("." * each.level + (each.module or ""), package)
            yield from ((each.lineno, f"{module}.{alias.name}") for alias in each.names)


def test_a_function_imports_only_slow_libraries(trees):
    deferred = [
        (f"{path}:{line}", name)
        for path, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        for line, name in imports_under(node, path)
    ]
    assert deferred
    allowed = HEAVY | SLOW | TOML_READERS
    assert [(place, name) for place, name in deferred if name.split(".")[0] not in allowed] == []


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_plain_run_imports_nothing_slow(examples, options):
    code = (
        "import sys; before = set(sys.modules); from rocelab._cli import main; "
        "assert main(['run', *sys.argv[1:]]) == 0; "
        "print(*set(sys.modules) - before, file=sys.stderr)"
    )
    command = [sys.executable, "-c", code, examples / "incast.toml", *options]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "rocelab._run.simulate" in imported
    assert (HEAVY | SLOW) & {*imported} == set()
    readers = ("rocelab._formats.site", "rocelab._formats.sonic", "rocelab._formats.workloads")
    assert [name for name in imported if name.startswith(readers)] == []


def test_no_module_imports_itself_by_way_of_others(trees):
    """Unlike the contracts, this sees a cycle through a package's `__init__.py`."""
    modules = {"rocelab._core", *map(name_of, trees)}
    graph = {
        name_of(path): {
            name if name in modules else name.rpartition(".")[0]
            for _, name in imports_under(tree, path)
        }
        for path, tree in trees.items()
    }
    order = list(TopologicalSorter(graph).static_order())  # raises an error that lists a cycle
    assert order.index("rocelab._spec.scenario") < order.index("rocelab._run.simulate")
    assert [module for module, imported in graph.items() if "rocelab" in imported] == []
