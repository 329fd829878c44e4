"""NumPy's own tests of its functions, from the installed NumPy, run on the library."""

import os
import subprocess
import sys

import pytest

from tests.support.checks import ROOT

IN_LIB = """arraypad arraysetops function_base histograms index_tricks nanfunctions packbits
    polynomial shape_base twodim_base type_check ufunclike"""
IN_CORE = "function_base shape_base"
MODULES = [f"numpy.lib.tests.test_{name}" for name in IN_LIB.split()]
MODULES += [f"numpy._core.tests.test_{name}" for name in IN_CORE.split()]
SAMPLE = "numpy.lib.tests.test_index_tricks"


@pytest.mark.scipy_suite
@pytest.mark.parametrize("module", MODULES, ids=lambda x: "sample" if x == SAMPLE else x)
def test_numpys_own(tmp_path, module):
    # PoCL builds several times faster when it doesn't optimize.
    environment = {"POCL_EXTRA_BUILD_FLAGS": "-cl-opt-disable"} | os.environ
    environment |= {"PYTHONPATH": str(ROOT), "OCLGRIND_LOG": os.devnull}
    options = ["-q", "-p", "no:cacheprovider", "-p", "tests.support.numpy_functions_plugin"]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", module]
    assert subprocess.run(command, env=environment, cwd=tmp_path).returncode == 0
