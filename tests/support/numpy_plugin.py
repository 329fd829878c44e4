"""A pytest plugin under which NumPy's own `linalg` tests call the library."""

import re

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.core.trees import mapped

# The dtypes that are not offered, and NumPy's own LAPACK.
_NOT_OURS = r"blas64|xerbla|sdot|longdouble|complex_high_ord"
_FAILURES = {
    r"Test(Solve|Inv)::test_0_size": "asks for a subclass of ndarray",
    r"TestDet::test_generalized_sq|TestLstsq::test_nonsq|test_mode_all_but_economic": (
        "asks that float32 be computed in float64"
    ),
    r"TestLstsq::test_rcond": "asks for LAPACK's own rounding error in a zero singular value",
    r"test_matrix_transpose": "asks for the words of NumPy's message",
}


def _with_host_results(function):
    """Lists give Arrays, which NumPy's assertions take for scalars."""

    def call(*args, **kwargs):
        return mapped(lambda x: x.get() if type(x) is clb.Array else x, function(*args, **kwargs))

    return function if isinstance(function, type) else call


def pytest_configure():
    clb.ones(1).get()  # The first use checks the driver, with the help of NumPy's own `norm`.
    for name in {*clb.linalg.__all__} & {*np.linalg.__all__}:
        setattr(np.linalg, name, _with_host_results(getattr(clb.linalg, name)))


def pytest_collection_modifyitems(config, items):
    kept, dropped = [], []
    for item in items:
        dtype = np.dtype(item.callspec.params.get("dt") if hasattr(item, "callspec") else None)
        (dropped if dtype.char in "gGO" or re.search(_NOT_OURS, item.nodeid) else kept).append(item)
        for pattern, reason in _FAILURES.items():
            if re.search(pattern, item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason))
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@pytest.fixture(autouse=True)
def no_long_double(monkeypatch):
    monkeypatch.setitem(np.typecodes, "AllFloat", "efdFD")
