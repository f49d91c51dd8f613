import functools
import re

import pytest
from toolchain import CLANG, FLAGS, GCC, INCLUDE, ROOT, including, parse, precompile, run

FOLDER = INCLUDE / "rocelab"
HEADERS = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.hpp"))
COMPONENTS = {"link", "buffer", "qos", "cc"}


def includes(header):
    return re.findall(r"^#include <(.*)>", (FOLDER / header).read_text(), re.MULTILINE)


@functools.cache
def reach(header):
    """The header, and those of ours that it includes at any depth."""
    ours = [name[len("rocelab/") :] for name in includes(header) if name.startswith("rocelab/")]
    ours = [name for name in ours if name != "c/controller.h"]  # plain C, below every layer
    return frozenset({header}).union(*map(reach, ours))


def needs(header):
    libraries = {"fmt": "fmt", "boost": "Boost", "Eigen": "Eigen", "unsupported": "Eigen"}
    libraries |= dict.fromkeys(["thread", "future"], "threads")
    names = {name for each in reach(header) for name in includes(each)}
    roots = {name.split("/")[0] for name in names if "/" in name or name in libraries}
    return {libraries.get(root, root) for root in roots - {"rocelab"}}


def chains(headers):
    """Rows of headers, each of which includes all that come before it in its row.

    A header then sees nothing that it would not see alone, so one compilation tests a whole row.
    """
    rows = []
    for header in sorted(headers, key=lambda each: -len(reach(each))):
        fits = [row for row in rows if header in reach(row[0])]
        if fits:
            min(fits, key=lambda row: len(reach(row[0]))).insert(0, header)
        else:
            rows.append([header])
    return rows


@pytest.mark.slow
@pytest.mark.parametrize("compiler", [CLANG, GCC])
def test_each_header_compiles_alone(compiler, tmp_path):
    outcomes = []
    left = set(HEADERS)
    # Most headers include one of these, which therefore need parsing only once.
    for n, base in enumerate(["run/detail/plan.hpp", "core/clock.hpp"]):
        flags = precompile(compiler, [base], tmp_path / f"base{n}.hpp")
        above = {header for header in left if base in reach(header)}
        outcomes += [parse(compiler, including(row), *flags) for row in chains(sorted(above))]
        left -= above
    outcomes += [parse(compiler, including(row)) for row in chains(sorted(left))]
    errors = "".join(outcome.stdout for outcome in outcomes)
    assert all(outcome.returncode == 0 for outcome in outcomes), errors


@pytest.mark.parametrize("compiler", [GCC, pytest.param(CLANG, marks=pytest.mark.slow)])
def test_all_headers_link_from_two_units(compiler, tmp_path):
    (tmp_path / "all.cpp").write_text(including(HEADERS))
    (tmp_path / "main.cpp").write_text("int main() {}")
    run(compiler, *FLAGS, "-O2", "-c", "all.cpp", cwd=tmp_path)
    run(compiler, "main.cpp", "all.o", "all.o", cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("level", ["-O2", "-O3"])
@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_the_optimiser_finds_nothing_to_warn_of(compiler, level, tmp_path):
    source = ROOT / "examples/incast.cpp"
    assert run(compiler, *FLAGS, level, "-c", source, cwd=tmp_path) == ""


def test_a_component_includes_only_the_core_and_other_components():
    for header in HEADERS:
        layer = header.split("/")[0]
        reached = {each.split("/")[0] for each in reach(header)}
        if layer == "core":
            assert reached == {"core"}, header
        if layer in COMPONENTS:
            assert reached <= {"core", *COMPONENTS}, header


def test_a_folder_includes_only_the_layers_before_it():
    layers = [{"version.hpp"}, {"core"}, COMPONENTS, {"scenario"}, {"transport"}, {"routing"}]
    layers += [{"workload"}, {"result"}, {"run"}, {"packet", "fluid"}, {"automatic"}, {"io"}]
    height = {folder: n for n, folders in enumerate(layers) for folder in folders}
    for header in HEADERS:
        if "/" not in header or "this header in 0.1.0" in (FOLDER / header).read_text():
            continue
        reached = reach(header) - {"routing/balancer.hpp"}  # a component, which settings name
        highest = max(reached | {header}, key=lambda each: height[each.split("/")[0]])
        assert height[highest.split("/")[0]] == height[header.split("/")[0]], (header, highest)


def test_a_header_needs_what_the_guide_says():
    guide = (ROOT / "docs/installing.md").read_text()
    promised = dict.fromkeys(HEADERS, frozenset({"fmt", "Boost"}))
    for headers, libraries in re.findall(r"^\| (`\w+\S*\.hpp`.*) \| (.*) \|$", guide, re.MULTILINE):
        for header in re.findall(r"`(.*?)`", headers):
            promised[header] = set(libraries.split(", ")) - {"nothing"}
    public = {header: listed for header, listed in promised.items() if "detail/" not in header}
    assert {header: needs(header) for header in public} == public
