"""SciPy's sparse matrices for the tests. Small integers as entries make sums and products exact."""

import numpy as np
import scipy.sparse


def scattered(shape, dtype="float64", format="csr", seed=0, density=0.3):
    """Its entries are unsorted, and some repeat or are zero."""
    rng, count = np.random.default_rng(seed), round(density * shape[0] * shape[1])
    row, col = (rng.integers(max(side, 1), size=count) for side in shape)
    parts = rng.integers(-3, 4, (2, count))
    data = (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)
    if format == "coo":
        return scipy.sparse.coo_array((data, (row, col)), shape)
    (major, minor), lines = ((row, col), shape[0]) if format == "csr" else ((col, row), shape[1])
    order = np.argsort(major)
    parts = data[order], minor[order], np.searchsorted(major[order], np.arange(lines + 1))
    return getattr(scipy.sparse, f"{format}_array")(parts, shape)


def laplacian(side, dtype="float64"):
    """That of a square grid. Most of its eigenvalues are double."""
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(line, line).tocsr().astype(dtype)
