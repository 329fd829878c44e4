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
