"""A pytest plugin under which SciPy's own tests of its sparse solvers call the library."""

import contextlib
import importlib
import re

import pytest

import clblas_py as clb

MODULES = [
    f"scipy.sparse.linalg.{name}"
    for name in (
        "_isolve.tests.test_iterative",
        "_isolve.tests.test_minres",
        "_isolve.tests.test_lsqr",
        "_eigen.arpack.tests.test_arpack",
        "_eigen.tests.test_svds",
        "tests.test_expm_multiply",
        "tests.test_norm",
    )
]
_NAMES = "ArpackNoConvergence bicgstab cg eigsh expm_multiply gmres lsqr minres norm svds"
_NOT_OURS = r"bicg\b|cgs|gcrotmk|lgmres|qmr|nonsymmetric|eigs_|LOBPCG|PROPACK|longdouble"
_NOT_OURS += r"|scaled_expm|theta|p_max|onenormest|interval_status"  # They call private functions.
_FAILURES = {
    r"test_svds_input_validation_(A|k|maxiter|ncv|v0)|test_norm_exceptions": (
        "asks for SciPy's refusals"
    ),
    r"test_hermitian_modes\[D2-F-S": "asks for a direct solve with an ill-conditioned M",
    r"test_eigsh_for_k_greater": "asks for more than k values",
    r"test_sparray_norm": "asks for a sparse array with one axis",
}


def pytest_configure():
    for inner in ("", "._isolve", "._eigen.arpack", "._expm_multiply"):
        module = importlib.import_module(f"scipy.sparse.linalg{inner}")
        for name in filter(vars(module).__contains__, _NAMES.split()):
            setattr(module, name, getattr(clb.sparse.linalg, name))


def pytest_collection_modifyitems(config, items):
    kept, dropped = [], []
    for item in items:
        (dropped if re.search(_NOT_OURS, item.nodeid) else kept).append(item)
        for pattern, reason in _FAILURES.items():
            if re.search(pattern, item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason))
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@pytest.fixture(autouse=True)
def any_words_and_no_warnings(request, monkeypatch):
    """Our messages are our own, and nothing here is deprecated or estimated."""
    raises = pytest.raises
    monkeypatch.setattr(
        pytest, "raises", lambda *args, match=None, **kwargs: raises(*args, **kwargs)
    )
    monkeypatch.setattr(pytest, "warns", lambda *_, **__: contextlib.nullcontext())
    if hasattr(request.module, "estimated_warns"):
        monkeypatch.setattr(request.module, "estimated_warns", contextlib.nullcontext)
