"""Sparse arrays from diagonals, blocks, Kronecker products and random numbers.

Shared parameters
-----------------
blocks : sequence of sparse arrays
    Dense matrices may be among them.
"""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.host import is_sparse
from clblas_py.core.manual import documented
from clblas_py.core.methods import package as xp
from clblas_py.core.trees import parts
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import INT64
from clblas_py.sparse import arguments
from clblas_py.sparse.arrays import coo_array, sparray
from clblas_py.sparse.patterns import Pattern


def _device_of(operands: Any) -> Device:
    found = (x.device for x in parts(operands) if isinstance(x, Array | sparray))
    return next(found, None) or xp.current_device()


def _listed(a: Any, device: Device) -> tuple[Array, Array, Array]:
    """Its rows and columns in 64 bits, and its entries."""
    with xp.use_device(device):
        a = a if isinstance(a, sparray) else coo_array(a)
    row, col = a._coordinates
    return row.astype(INT64), col.astype(INT64), a.data


def _shape_of(a: Any) -> tuple[int, int]:
    return arguments.as_shape(a.shape if hasattr(a, "shape") else xp.shape(a))


def _made(shape: Any, row: Array, col: Array, data: Array, format: str | None) -> Any:
    pattern = Pattern(arguments.as_shape(shape), col.ravel(), major=row.ravel())
    return coo_array._of(pattern, 0, data.ravel()).asformat(format or "csr")


def _joined(
    shape: Any, pieces: list[tuple[Array, ...]], dtype: Any, format: str | None, device: Device
) -> Any:
    none = xp.zeros(0, INT64, device=device)
    row, col, data = map(xp.concatenate, zip(*pieces, strict=True)) if pieces else (none,) * 3
    return _made(shape, row, col, arguments.as_entries(data, dtype, device), format)


@documented
def issparse(x: Any) -> bool:
    """Whether it is a sparse array, ours or SciPy's.

    Parameters
    ----------
    x : any
        The object to test.

    Returns
    -------
    bool
        False for a dense array.
    """
    return isinstance(x, sparray) or is_sparse(x)


@documented
def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: Any = None,
    format: str | None = None,
    dtype: Any = None,
) -> Any:
    """A sparse array with the given diagonals. Their zeros are not stored.

    Parameters
    ----------
    diagonals : sequence of array_like
        One for each offset, or a single vector. A number fills its diagonal.
    offsets : int or sequence of ints
        Those above the main diagonal are positive.
    shape : tuple of two ints, optional
        By default it is square, and just holds the first diagonal.
    dtype : dtype, optional
        That of the entries. By default integers become floats.

    Examples
    --------
    >>> print(clb.sparse.diags_array([1, -2, 1], offsets=[-1, 0, 1], shape=(2, 3)).toarray())
    [[-2.  1.  0.]
     [ 1. -2.  1.]]
    """
    device = _device_of(diagonals)
    if not np.iterable(offsets):
        diagonals, offsets = [diagonals], [offsets]
    vectors = [xp.atleast_1d(xp.asarray(each, device=device)) for each in diagonals]
    offsets = [*map(operator.index, offsets)]
    if len(vectors) != len(offsets) or len({*offsets}) < len(offsets):
        raise ValueError(f"diags_array: {len(vectors)} diagonals need as many distinct offsets")
    shape = [len(vectors[0]) + abs(offsets[0])] * 2 if shape is None else shape
    rows, columns = arguments.as_shape(shape)
    pieces: list[tuple[Array, ...]] = []
    for vector, k in zip(vectors, offsets, strict=True):
        length = min(rows + min(k, 0), columns - max(k, 0))
        if length < 0 or vector.ndim != 1 or 1 != len(vector) < length:
            raise ValueError(
                f"diags_array: shape {vector.shape} at offset {k} doesn't fit {(rows, columns)}"
            )
        row = xp.arange(length, device=device) + max(-k, 0)
        pieces.append((row, row + k, xp.broadcast_to(vector[:length], length)))
    if dtype is None:
        dtype = promotion.inexact(
            promotion.common(device, bool, *(x.dtype for x in vectors)), device
        )
    made = _joined((rows, columns), pieces, dtype, format, device)
    return made._where(made.data != 0)


@documented
def eye_array(
    m: int, n: int | None = None, *, k: int = 0, dtype: Any = None, format: str | None = None
) -> Any:
    """A sparse array with ones on a diagonal.

    Parameters
    ----------
    m, n : int
        The numbers of rows and of columns, by default the same.
    dtype : dtype, optional
        That of the entries, by default a float.
    """
    rows, columns = shape = arguments.as_shape((m, m if n is None else n))
    row = xp.arange(max(-k, 0), min(rows, columns - k))
    ones = arguments.as_entries(xp.ones(row.size, dtype), None, row.device)
    return _made(shape, row, row + k, ones, format)


@documented
def kron(A: Any, B: Any, format: str | None = None) -> Any:
    """The Kronecker product."""
    (rows, columns), (height, width), device = _shape_of(A), _shape_of(B), _device_of([A, B])
    (row, col, data), (i, j, factors) = _listed(A, device), _listed(B, device)
    places = row[:, None] * height + i, col[:, None] * width + j
    return _made((rows * height, columns * width), *places, data[:, None] * factors, format)


@documented
def kronsum(A: Any, B: Any, format: str | None = None) -> Any:
    """The Kronecker sum of two square matrices: `kron(I, A) + kron(B, I)`."""
    (m, columns), (n, width) = _shape_of(A), _shape_of(B)
    if (m, n) != (columns, width):
        raise ValueError(f"kronsum: both must be square, got {(m, columns)} and {(n, width)}")
    with xp.use_device(_device_of([A, B])):
        total = kron(eye_array(n, dtype=bool), A) + kron(B, eye_array(m, dtype=bool))
    return total.asformat(format)


@documented
def block_array(
    blocks: Sequence[Sequence[Any]], *, format: str | None = None, dtype: Any = None
) -> Any:
    """A sparse array from a grid of blocks.

    Parameters
    ----------
    blocks : sequence of sequences of sparse arrays
        The rows of the grid. None stands for zeros.
    """
    if any(map(issparse, blocks)) or len({*map(len, blocks)}) != 1:
        raise ValueError("block_array: blocks must be rows of one length, at least one")
    grid = {(i, j): x for i, row in enumerate(blocks) for j, x in enumerate(row) if x is not None}
    sides: tuple[dict[int, int], ...] = ({}, {})
    for place, block in grid.items():
        for known, index, side in zip(sides, place, _shape_of(block), strict=True):
            if known.setdefault(index, side) != side:
                raise ValueError(f"block_array: the block at {place} doesn't fit its neighbours")
    tops, lefts = (
        [0, *itertools.accumulate(known.get(index, 0) for index in range(count))]
        for known, count in zip(sides, (len(blocks), len(blocks[0])), strict=True)
    )
    device, pieces = _device_of([*grid.values()]), list[tuple[Array, ...]]()
    for (i, j), block in grid.items():
        row, col, data = _listed(block, device)
        pieces.append((row + tops[i], col + lefts[j], data))
    return _joined((tops[-1], lefts[-1]), pieces, dtype, format, device)


@documented
def hstack(blocks: Sequence[Any], format: str | None = None, dtype: Any = None) -> Any:
    """Matrices side by side."""
    return block_array([blocks], format=format, dtype=dtype)


@documented
def vstack(blocks: Sequence[Any], format: str | None = None, dtype: Any = None) -> Any:
    """Matrices one below another."""
    return block_array([[block] for block in blocks], format=format, dtype=dtype)


def _triangle(a: Any, keeps: Callable[[Array], Array], format: str | None) -> Any:
    row, col, data = _listed(a, _device_of([a]))
    is_kept = keeps(col - row)
    return _made(_shape_of(a), row[is_kept], col[is_kept], data[is_kept], format)


@documented
def tril(A: Any, k: int = 0, format: str | None = None) -> Any:
    """The entries on and below a diagonal."""
    return _triangle(A, lambda offsets: offsets <= k, format)


@documented
def triu(A: Any, k: int = 0, format: str | None = None) -> Any:
    """The entries on and above a diagonal."""
    return _triangle(A, lambda offsets: offsets >= k, format)


@documented
def random_array(
    shape: Any,
    *,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: Any = None,
    rng: Any = None,
    data_sampler: Callable[..., Any] | None = None,
    random_state: Any = None,
) -> Any:
    """A sparse array with entries at distinct random places. The numbers are not SciPy's.

    Parameters
    ----------
    shape : tuple of two ints
        The numbers of rows and of columns.
    density : float
        The share of the elements that are stored.
    rng, random_state : Generator or seed, optional
        Two names for the source of the numbers.
    data_sampler : callable, optional
        It takes `size` and gives the entries. By default floats are uniform in [0, 1), and
        integers over their dtype's range.
    """
    rows, columns = arguments.as_shape(shape)
    if not 0 <= density <= 1:
        raise ValueError(f"random_array: density must be from 0 to 1, got {density}")
    rng = xp.random.default_rng(random_state if rng is None else rng)
    size = round(density * rows * columns)
    places = xp.sort(rng.choice(rows * columns, size, replace=False))
    dtype = np.dtype(dtype or places.device.default_float)
    if data_sampler:
        data = data_sampler(size=size)
    elif dtype.kind in "iu":
        data = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype)
    else:
        data = rng.random(size) + 1j * rng.random(size) if dtype.kind == "c" else rng.random(size)
    data = arguments.as_entries(data, dtype, places.device)
    return coo_array((data, divmod(places, max(columns, 1))), shape).asformat(format or "csr")
