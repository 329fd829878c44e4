"""Calls of `linalg` written as text, on well-conditioned operands, and the reference's results."""

import types

import numpy as np
import scipy.linalg

import clblas_py as clb
from benchmarks import lapack_ratios
from tests.support.checks import random, roundoff, wide

FROM_SCIPY = ["cho_factor", "cho_solve", "expm", "lu_factor", "lu_solve", "solve_triangular"]
REFERENCE = types.SimpleNamespace(
    **vars(np.linalg), **{name: getattr(scipy.linalg, name) for name in FROM_SCIPY}
)


def operands(n, dtype="float32", batch=(), seed=0):
    """`a` is square, `h` positive definite, `t` tall and `w` wide. `b` and `v` are the sides."""

    def stack(make, rows, columns):
        seeds = range(100 * seed, 100 * seed + np.prod(batch, dtype=int))
        matrices = [make(rows, columns, np.dtype(dtype), each) for each in seeds]
        return np.array(matrices, dtype).reshape(*batch, rows, columns)

    general, definite = lapack_ratios.GENERAL["cond 2"], lapack_ratios.POSITIVE_DEFINITE["cond 2"]
    return {
        "a": stack(general, n, n),
        "h": stack(definite, n, n),
        "t": stack(general, n + 2, n),
        "w": stack(general, n, n + 3),
        "b": random((*batch, n, 2), dtype, seed),
        "v": random(n, dtype, seed),
    }


def placed(given, place=clb.asarray):
    return {name: place(x) for name, x in given.items()}


def evaluate(code, given, la=clb.linalg):
    return eval(code, {"la": la, "np": np, "inf": np.inf, "nan": np.nan, **given})


def leaves(result):
    """The arrays of a result. A flag, or the rank from `lstsq`, is not one."""
    parts = result if isinstance(result, tuple) else [result]
    return [x for x in parts if not isinstance(x, bool | np.int32)]


def assert_close(actual, expected, dtype):
    """Within LAPACK's threshold on the backward error, which bounds the forward error here."""
    order = max([2, *np.shape(expected)])
    bound = lapack_ratios.THRESHOLD * order * roundoff(dtype)
    largest = np.abs(expected, where=np.isfinite(expected), out=np.ones(np.shape(expected)))
    np.testing.assert_allclose(wide(actual), expected, 0, bound * largest.max(initial=1))


def _unique_parts(result):
    """Eigenvectors and singular vectors have no fixed signs, so their products stand for them."""
    fields = getattr(result, "_fields", ())
    parts = [*map(np.asarray, result if isinstance(result, tuple) else [result])]
    if "eigenvalues" in fields:
        parts = [parts[1], parts[0], parts[1].mT.conj()]
    elif "Vh" not in fields:
        return parts
    u, s, vh = map(wide, parts)
    k = s.shape[-1]
    return [s, u[..., :k] * s[..., None, :] @ vh[..., :k, :], u.mT.conj() @ u, vh @ vh.mT.conj()]


def assert_like(actual, expected, dtype):
    """The same fields, shapes, dtypes and values."""
    expected = tuple(expected) if isinstance(expected, list) else expected  # SciPy's, for a stack
    assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
    for ours, theirs in zip(leaves(actual), leaves(expected), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    for ours, theirs in zip(_unique_parts(actual), _unique_parts(expected), strict=True):
        assert_close(ours, theirs, dtype)


def check(code, given, on_device=None, dtype=None):
    """Compare with the reference, and see that the operands stay as they were, and apart."""
    on_device = placed(given) if on_device is None else on_device
    actual = evaluate(code, on_device)
    assert_like(actual, evaluate(code, given, REFERENCE), dtype or given["a"].dtype)
    for name, operand in on_device.items():
        np.testing.assert_array_equal(np.asarray(operand), given[name])
        assert not any(np.may_share_memory(x, operand) for x in leaves(actual))
    return actual
