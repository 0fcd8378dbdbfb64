"""The test runner and the regression must never take a failure for a pass."""

import subprocess
import sys

import pytest

PASS = "echo 'All tests passed (1 assertion in 1 test case)'"


def run_module(module, *arguments):
    command = [sys.executable, "-m", module, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.returncode, result.stdout.splitlines()


def catch_program(folder, body, block="block"):
    """Stands in for a Catch2 program with one test."""
    listing = "<MatchingTests><TestCase><Name>one</Name></TestCase></MatchingTests>"
    program = folder / f"test_{block}"
    program.write_text(
        f"#!/bin/sh\n[ \"$1\" = --list-tests ] && echo '{listing}' && exit\n{body}\n"
    )
    program.chmod(0o755)
    return program


@pytest.mark.parametrize(
    ("body", "passes"),
    [(PASS, True), (f"{PASS}; exit 42", False), ("kill -SEGV $$", False), ("exit 0", False)],
)
def test_a_catch_test_passes_only_if_it_says_so_and_exits_well(tmp_path, body, passes):
    status, lines = run_module("tools.run_tests", catch_program(tmp_path, body))
    assert (status, lines[-1]) == (
        (0, "1 passed, 0 failed") if passes else (1, "0 passed, 1 failed")
    )


@pytest.mark.parametrize(
    ("source", "words", "totals"),
    [
        ("def test_a(): pass\ndef test_b(): assert False", "", "1 passed, 1 failed"),
        ("def test_a(): pass", "no such words", "0 passed, 1 failed"),
        ("import os\ndef test_a(): os._exit(0)", "", "0 passed, 1 failed"),
        ("import no_such_module", "", "0 passed, 1 failed"),
    ],
)
def test_pytest_failures_are_counted(tmp_path, source, words, totals):
    (tmp_path / "some_test.py").write_text(source)
    status, lines = run_module("tools.run_tests", "--test", words, tmp_path / "some_test.py")
    assert (status, lines[-1]) == (1, totals)


def test_a_missing_program_fails(tmp_path):
    status, lines = run_module("tools.run_tests", tmp_path / "test_missing")
    assert (status, lines[-1]) == (1, "0 passed, 1 failed")


def test_the_regression_finds_the_seed_that_fails(tmp_path):
    body = (
        f"[ $MINITPU_SEED -le 17 -a 17 -lt $((MINITPU_SEED + MINITPU_PROGRAMS)) ] && exit 1; {PASS}"
    )
    options = ["--first-seed", "5", "--seeds", "120", "--jobs", "2"]
    catch_program(tmp_path, PASS, "chip")
    catch_program(tmp_path, body, "pod")
    status, lines = run_module("tools.regress", tmp_path, "tiny", *options)
    assert (status, lines[-1]) == (1, "239 passed, 1 failed")
    assert "BLOCK=pod" in lines[-2]
    assert lines[-2].endswith("CONFIG=tiny SEED=17")
