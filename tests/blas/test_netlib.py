"""Netlib's own test programs, from Debian's libblas-test, with the library as their BLAS."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.support.checks import ROOT
from tests.support.netlib.build import build

pytestmark = pytest.mark.netlib
each_letter = pytest.mark.parametrize("letter", "zcds")

TESTERS = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "blas")


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    if not ((TESTERS / "xblat1s").exists() and shutil.which("gcc")):
        assert not os.environ.get("CI"), "CI must have libblas-test and gcc"
        pytest.skip("libblas-test or gcc is not installed")
    return build(tmp_path_factory.mktemp("shim"))


def run_tester(program, shim, directory, settings=""):
    """What it prints, and how often each routine came through the shim.

    A routine that the shim lacked would go to the system's BLAS and pass, hence the counts.
    """
    finished = subprocess.run(
        [TESTERS / program],
        input=settings,
        env=os.environ | {"LD_PRELOAD": str(shim), "PYTHONPATH": str(ROOT)},
        cwd=directory,
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert finished.returncode == 0, finished.stderr  # a wrong result still exits with 0
    return finished.stdout, json.loads((directory / "calls.json").read_text())


@each_letter
def test_level_1(shim, tmp_path, letter):
    report, calls = run_tester(f"xblat1{letter}", shim, tmp_path)
    names = re.findall(r"subprogram number +\d+ +(\w+)", report)
    assert "FAIL" not in report, report
    assert report.count("- PASS -") == len(names) >= 10, report
    assert set(calls) == {name.lower() for name in names}


@each_letter
@pytest.mark.parametrize("level", [2, 3])
def test_levels_2_and_3(shim, tmp_path, level, letter):
    stock = (TESTERS / f"{letter}blat{level}.in").read_text()
    # Error exits are about bad n, inc and ld, which are not arguments here.
    settings = re.sub(r"^T(?=.*ERROR EXITS)", "F", stock, flags=re.MULTILINE)
    _, calls = run_tester(f"xblat{level}{letter}", shim, tmp_path, settings)
    report = (tmp_path / f"{letter}blat{level}.out").read_text()
    passed = re.findall(r"(\w+) +PASSED THE COMPUTATIONAL TESTS \( *(\d+) CALLS\)", report)
    assert [name for name, _ in passed] == re.findall(r"(\w+) +T PUT F", stock), report
    assert "END OF TESTS" in report, report
    assert calls == {name.lower(): int(count) for name, count in passed}
