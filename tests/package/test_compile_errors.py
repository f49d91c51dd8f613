"""Each slip fails to compile with a message that names it, and its valid twin compiles."""

from pathlib import Path

import pytest
from toolchain import CLANG, GCC, parse, precompile

MIXED = "bits and bytes do not mix: convert first"

# The slip, its twin, and what the first error says.
UNIT_SLIPS = [
    ("auto x = 1_KB + 8_bit;", "auto x = 1_KB + Bytes(8_bit);", MIXED),
    ("auto x = 1_Gbps * 1_us - 1_KB;", "auto x = 1_Gbps * 1_us - Bits(1_KB);", MIXED),
    ("bool x = 1_KB < 1_Gbps * 1_us;", "bool x = 1_KB < Bytes(1_Gbps * 1_us);", MIXED),
    ("bool x = 8_bit != 1_B;", "bool x = 8_bit != Bits(1_B);", MIXED),
    ("Time x = 1_KB / 1_Gbps;", "Time x = Bits(1_KB) / 1_Gbps;", MIXED),
    ("Rate x = 1_KB / 1_us;", "Rate x = Bits(1_KB) / 1_us;", MIXED),
    ("auto x = 1_Gbps / 1_KB;", "auto x = 1_Gbps / Bits(1_KB);", MIXED),
    # No overload can step into an initialisation, so these are in the compiler's own words.
    ("Red::Params x{.kmin = 8_bit};", "Red::Params x{.kmin = Bytes(8_bit)};", "conver"),
    ("Red::Params x{.kmin = 5000};", "Red::Params x{.kmin = 5000_B};", "conver"),
]

# A concept, and a member of it that a type in own_models.cpp is then made to lack.
MISSING_MEMBERS = [
    ("RateController", "on_cnp"),
    ("Marker", "marks"),
    ("Scheduler", "charge"),
    ("BufferPolicy", "release"),
    ("LinkErrors", "loses"),
    ("LoadBalancer", "choose"),
]


def errors_of(outcome):
    return [line for line in outcome.stdout.splitlines() if " error: " in line]


@pytest.mark.parametrize("compiler", [GCC, CLANG])
def test_bits_and_bytes_do_not_mix(compiler, tmp_path):
    flags = precompile(compiler, ["buffer/red.hpp"], tmp_path / "red.hpp")

    def outcome_of(line):
        return parse(compiler, f"using namespace rocelab;\n{line}", *flags)

    for slip, twin, message in UNIT_SLIPS:
        assert outcome_of(twin).returncode == 0, twin
        refusal = outcome_of(slip)
        (error,) = errors_of(refusal)
        assert message in error, slip
        assert "<stdin>:2:" in refusal.stdout, slip
        assert len(refusal.stdout.splitlines()) <= 24, slip  # one screen


@pytest.mark.parametrize("compiler", [CLANG, pytest.param(GCC, marks=pytest.mark.slow)])
def test_a_type_that_misses_a_concept_is_told_which_and_why(compiler, tmp_path):
    flags = precompile(compiler, ["packet/solver.hpp"], tmp_path / "solver.hpp")
    twin = (Path(__file__).parent / "own_models.cpp").read_text()
    valid = parse(compiler, twin, *flags)
    assert valid.returncode == 0, valid.stdout

    stop_early = "-ferror-limit=1" if compiler == CLANG else "-fmax-errors=1"
    for concept, member in MISSING_MEMBERS:
        refusal = parse(compiler, twin.replace(f" {member}(", " misspelt("), *flags, stop_early)
        assert refusal.returncode != 0, concept
        first_error = refusal.stdout[refusal.stdout.index(" error: ") :]
        assert concept in first_error
        assert member in first_error
