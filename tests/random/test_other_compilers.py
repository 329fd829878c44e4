"""The samplers compile for GPUs that the tests can't run on."""

import subprocess

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.ops.philox import SAMPLERS
from clblas_py.runtime.programs.launch import recording_sources
from tests.conftest import unused_device
from tests.ops.test_other_compilers import AMD, assemble, find

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_sampler_builds_for_amd_and_for_intel_without_float64(simulator, tmp_path, sampler):
    stream = clb.random.default_rng(0, unused_device(fp64=False))._stream
    with recording_sources() as sources:
        stream.sample(sampler, (1,), np.dtype("float32"), [1] * (len(SAMPLERS[sampler]) - 1))
    (source,) = (each for each in sources if f"draw_{sampler}(" in each)
    assert ".amdhsa_kernel" in assemble(source, AMD)
    (tmp_path / "sampler.cl").write_text(source)
    command = [find("ocloc"), "compile", "-file", "sampler.cl", "-device", "acm-g10"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
