"""The `clblas-py` command."""

import pytest

import clblas_py as clb
from clblas_py import cli
from tests.support.checks import run_python


def test_devices(capsys):
    assert cli.main(["devices"]) == 0
    output = capsys.readouterr().out
    assert clb.current_device().name in output
    assert "KiB of local memory" in output


@pytest.mark.parametrize("command", ["devices", "demo"])
def test_no_device_names_the_fix(command):
    script = "import pyopencl, runpy; pyopencl.get_platforms = list; runpy.run_module('clblas_py')"
    result = run_python("-c", script, command)
    assert result.returncode == 1
    assert "apt install pocl-opencl-icd" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_demo(capsys):
    assert cli.main(["demo"]) == 0
    rows = capsys.readouterr().out.splitlines()[-4:]
    assert [row.split()[0] for row in rows] == ["saxpy", "sdot", "sgemm", "fft"]


@pytest.mark.parametrize("routine", cli._CALLS)
def test_source(capsys, routine):
    assert cli.main(["source", routine, "complex64", "--size", "64"]) == 0
    source = capsys.readouterr().out
    assert "typedef float2 number_t;" in source
    assert "kernel GROUP_OF" in source
    assert "{%" not in source


def test_source_takes_netlib_names(capsys):
    assert cli.main(["source", "dgemm", "--size", "64"]) == 0
    assert "typedef double number_t;" in capsys.readouterr().out


SCRIPT = """
import sys
import numpy as np
import numpy.linalg as la
import scipy.special
from numpy import *
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from beside import made

if __name__ == "__main__":
    x: NDArray[np.float32] = made() + ones(3, float32)
    print(type(x).__name__, la.__name__, scipy.special._basic.np.__name__, sys.argv[1:])
    print(sliding_window_view(x, 2).sum(axis=1))
    sys.exit(3)
"""


@pytest.mark.parametrize("options", [[], ["--profile"]])
def test_run_swaps_numpy_in_the_script_and_beside_it(tmp_path, options):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "beside.py").write_text("import numpy\nmade = lambda: numpy.arange(3, dtype='f')")
    result = run_python("-m", "clblas_py", "run", *options, str(tmp_path / "script.py"), "--n", "1")
    assert result.stdout == "Array clblas_py.linalg numpy ['--n', '1']\n[3. 5.]\n", result.stderr
    assert result.returncode == 3
    assert ("script.py:12" in result.stderr) == bool(options)


def test_run_shows_the_scripts_own_error(tmp_path):
    (tmp_path / "script.py").write_text("from numpy import matrix")
    result = run_python("-m", "clblas_py", "run", str(tmp_path / "script.py"))
    assert result.returncode == 1
    assert result.stderr.splitlines()[1].endswith('script.py", line 1, in <module>')
    assert "matrix is not offered for Arrays: an Array has no subclasses" in result.stderr
