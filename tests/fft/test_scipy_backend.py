"""`clblas_py.fft` as a back end of `scipy.fft`, and SciPy's own tests run against it."""

import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import scipy.fft
import scipy.signal

import clblas_py as clb
from clblas_py import fft
from clblas_py.ops.fft import execute as engine
from tests.conftest import disguised
from tests.support.checks import (
    ROOT,
    assert_equal,
    random,
    relative_error,
    roundoff,
    run_python,
    wide,
)


@pytest.fixture
def transforms():
    """Selects the back end, and counts the transforms that reach the device."""
    spy = mock.patch.object(engine, "transform", wraps=engine.transform)
    with scipy.fft.set_backend(fft), spy as calls:
        yield calls


def test_scipys_calls_run_on_the_device(transforms):
    x = random((3, 4), "complex64")
    expected = fft.ifft(x, norm="ortho")
    assert_equal(scipy.fft.ifft(x, 4, -1, "ortho", workers=2), expected)
    assert_equal(scipy.fft.ifft(x=x.astype(">c8"), norm="ortho"), expected)
    assert_equal(scipy.fft.ifft(clb.asarray(x), norm="ortho").get(), expected)
    assert transforms.call_count == 4


def test_cosine_transforms_run_on_the_device(transforms):
    x = random((3, 12))
    assert_equal(scipy.fft.dstn(x, 2, None, 1, orthogonalize=True), fft.dst(x, orthogonalize=True))
    assert transforms.call_count == 2


def test_code_that_calls_scipy_needs_no_change(transforms):
    a, b = random(3), random(2, seed=1)
    scipy.signal.fftconvolve(a, b)  # A call that builds is rehearsed too.
    transforms.reset_mock()
    result = scipy.signal.fftconvolve(a, b)
    assert transforms.call_count == 3
    assert relative_error(result, np.convolve(wide(a), wide(b))) < 8 * roundoff("float32")


def test_what_we_lack_is_handed_back(transforms):
    x = np.arange(4.0)
    assert scipy.fft.dct(x.astype(np.longdouble))[0] == 12
    assert scipy.fft.fft(x.astype(np.longdouble)).dtype == np.clongdouble
    assert scipy.fft.fft(x.astype(object))[0] == 6
    with clb.use_device(disguised(fp64=False)):
        for double in (x, [1, 2], np.int8([1, 2])):
            assert scipy.fft.fft(double).dtype == "complex128"
    assert not transforms.called
    assert fft.__ua_function__(scipy.fft.fht, (x, 0.1, 0), {}) is NotImplemented


def test_errors_are_not_handed_back(transforms):
    with pytest.raises(ValueError, match=r"^rfft: invalid number"):
        scipy.fft.rfft([])


def test_the_library_does_not_import_scipy():
    result = run_python("-c", "import sys, clblas_py.fft; assert 'scipy' not in sys.modules")
    assert result.returncode == 0, result.stderr


PUBLIC, POCKETFFT = "scipy.fft.tests.test_basic", "scipy.fft._pocketfft.tests.test_basic"
COSINES = [module.replace("basic", "real_transforms") for module in (PUBLIC, POCKETFFT)]


@pytest.mark.scipy_suite
@pytest.mark.parametrize(
    ("module", "selection"),
    [
        pytest.param(PUBLIC, "not test_identity", id="sample"),
        pytest.param(PUBLIC, "test_identity", id="lengths"),
        pytest.param(POCKETFFT, "", id="pocketfft"),
        pytest.param(COSINES[0], "", id="cosines"),
        pytest.param(COSINES[1], "", id="pocketfft cosines"),
    ],
)
def test_scipys_own(tmp_path, module, selection):
    # Each length is a build, and PoCL builds several times faster when it doesn't optimize.
    environment = {"POCL_EXTRA_BUILD_FLAGS": "-cl-opt-disable"} | os.environ
    environment |= {"PYTHONPATH": str(ROOT), "OCLGRIND_LOG": os.devnull}
    options = ["-q", "-p", "no:cacheprovider", "-p", "tests.support.scipy_plugin", "-k", selection]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", module]
    assert subprocess.run(command, env=environment, cwd=tmp_path).returncode == 0
