"""scikit-learn and Dask on Arrays, and NumPy's own tests of `linalg`."""

import os
import subprocess
import sys

import numpy as np
import pytest

import clblas_py as clb
from benchmarks import lapack_ratios
from tests.support.checks import ROOT, random, run_python

# The data has rank 8 of 10, so only its leading components are unique.
SCIKIT_LEARN = """
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_array_api_input

for estimator in (
    PCA(2),
    PCA(2, svd_solver="covariance_eigh", whiten=True),
    PCA(2, svd_solver="randomized", power_iteration_normalizer="QR"),
    Ridge(),
    LinearDiscriminantAnalysis(),
    Nystroem(n_components=10),
    StandardScaler(),
):
    check_array_api_input(
        type(estimator).__name__,
        estimator,
        "clblas_py",
        dtype_name="float32",
        check_values=True,
        check_sample_weight=True,
    )
"""
EVERY_ESTIMATOR = """
from inspect import signature

from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.utils import all_estimators, get_tags
from sklearn.utils.estimator_checks import check_array_api_input

checked = []
for name, kind in all_estimators():
    parameters = signature(kind).parameters.values()
    needed = [x.name for x in parameters if x.default is x.empty or x.name == "estimator"]
    others = {"estimator": Ridge(), "param_grid": {"alpha": [1, 2]}}
    others |= {"param_distributions": others["param_grid"], "transformer_list": [("pca", PCA(2))]}
    if not {*needed} <= {*others} or ("estimator" in needed and "Search" not in name):
        continue
    estimator = kind(**{each: others[each] for each in needed})
    if name == "GaussianMixture":
        estimator.set_params(init_params="random")
    if (tags := get_tags(estimator)).array_api_support and tags.input_tags.two_d_array:
        check_array_api_input(name, estimator, "clblas_py", dtype_name="float32")
        checked.append(name)
assert len(checked) > 15, checked
"""


@pytest.mark.slow
def test_scikit_learns_own_checks(gpu):
    pytest.importorskip("sklearn", "1.9")
    result = run_python("-c", SCIKIT_LEARN, SCIPY_ARRAY_API="1", CLBLAS_PY_DEVICE=gpu.name)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_every_estimator_that_claims_the_array_api():
    pytest.importorskip("sklearn", "1.9")
    result = run_python("-c", EVERY_ESTIMATOR, SCIPY_ARRAY_API="1")
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "chunks"),
    [((18, 3), (6, 3)), ((3, 18), (3, 6)), ((9, 3), ((4, 0, 5), 3)), ((5, 3), (5, 3))],
)
def test_dasks_svd(gpu, shape, chunks):
    da = pytest.importorskip("dask.array")
    a = random(shape)
    with clb.transfer_guard():
        chunked = da.from_array(clb.asarray(a), chunks, asarray=False)
        parts = da.compute(*da.linalg.svd(chunked), scheduler="synchronous")
    assert [(type(x), x.dtype) for x in parts] == [(clb.Array, np.float32)] * 3
    assert max(lapack_ratios.svd(a, *parts).values()) < lapack_ratios.THRESHOLD


@pytest.mark.scipy_suite
def test_numpys_own(tmp_path):
    # PoCL builds several times faster when it doesn't optimize.
    environment = {"POCL_EXTRA_BUILD_FLAGS": "-cl-opt-disable"} | os.environ
    environment |= {"PYTHONPATH": str(ROOT), "OCLGRIND_LOG": os.devnull}
    options = ["-q", "-p", "no:cacheprovider", "-p", "tests.support.numpy_plugin"]
    command = [
        sys.executable,
        "-m",
        "pytest",
        *options,
        "--pyargs",
        "numpy.linalg.tests.test_linalg",
    ]
    assert subprocess.run(command, env=environment, cwd=tmp_path).returncode == 0
