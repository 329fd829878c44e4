"""Whole programs that were written for NumPy stay on the device, and give NumPy's results."""

import runpy

import numpy as np
import pytest

import clblas_py as clb
from benchmarks import whole_programs


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(whole_programs.OWN.glob("*.py")), ids=lambda x: x.stem)
def test_a_program(path):
    run = runpy.run_path(str(path))["run"]
    with clb.transfer_guard():
        results = run(clb)
    assert all(isinstance(each, clb.Array) for each in results.values())
    assert whole_programs.difference(results, run(np)) <= np.finfo(float).eps ** 0.5
