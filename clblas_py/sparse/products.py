"""The layouts in which a sparse matrix multiplies dense ones. All give the same bits.

A product is a record of Arrays, so a solver's step that holds one can be replayed.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.methods import package as xp
from clblas_py.core.replay import replayed
from clblas_py.ops import sparse
from clblas_py.runtime.dry_run import Operation
from clblas_py.runtime.dtypes import INT64, DType, real_of
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.storage import Storage
from clblas_py.sparse.patterns import Pattern, offsets, owners, take

LEAST_PADDED_ROWS = 1 << 15  # With fewer, a work-item for each row doesn't occupy a GPU.
USES_BEFORE_PADDING = 16  # Padding costs about as much as so many products.
_MOST_PADDING = 1.25


class Compressed(NamedTuple):
    """CSR. Long rows are cut into pieces, which a second matrix adds up."""

    blocks: Array
    indptr: Array
    indices: Array
    data: Array
    joiner: "Compressed | None"

    def __call__(self, x: Array) -> Array:
        sums = _multiply(sparse.compressed, self[:3], self.data, x, self.indptr.size - 1)
        return self.joiner(sums) if self.joiner else sums


class Padded(NamedTuple):
    """ELLPACK, for vectors."""

    offsets: Array
    codes: Array
    data: Array

    def __call__(self, x: Array) -> Array:
        return _multiply(sparse.padded, self[:2], self.data, x, self.codes.shape[1])


def _multiply(
    run: Callable[..., None], layout: tuple[Any, ...], data: Array, x: Array, rows: int
) -> Array:
    dtype = promotion.common(data.device, data.dtype, x.dtype)
    work = dtype if dtype.kind in "fc" else np.dtype(np.uint64)  # Its sums wrap alike.
    out = xp.empty((rows, *x.shape[1:]), work, device=data.device)
    if out.size:
        factors = (_as_factor(each, work) for each in (data, x))
        Operation(run, (), tuple(each._view for each in (*layout, *factors)), (out._view,))()
    return out.astype(dtype, copy=False)


def _as_factor(x: Array, dtype: DType) -> Array:
    return x.astype(dtype if x.dtype.kind == "c" else real_of(dtype), "C", copy=False)


_apply = replayed(lambda product, x: product(x), ())


class _Plan:
    """What the product takes from a compressed pattern. It must not keep that alive."""

    def __init__(self, pattern: Pattern) -> None:
        config, device = sparse.choose(pattern.device.specs), pattern.device
        self.indptr, self.indices = pattern.indptr, pattern.minor
        self.joiner: _Plan | None = None
        self._ones: dict[DType, Array] = {}  # the joiner's entries
        rows, self.longest = pattern.shape[0], int(pattern.lengths.max(initial=0))
        if self.longest > config.longest_row:
            firsts = offsets(-(-pattern.lengths // config.longest_row))
            count = int(firsts[-1])
            pieces, owner = xp.arange(count, device=device), owners(firsts, count)
            starts = take(self.indptr, owner) + (pieces - take(firsts, owner)) * config.longest_row
            self.indptr = xp.concatenate([starts.astype(pattern.dtype), self.indptr[-1:]])
            joined = Pattern((rows, count), pieces, indptr=firsts)
            self.joiner, rows = _Plan(joined), count
        work = self.indptr + xp.arange(rows + 1, device=device)
        marks = xp.arange(0, pattern.size + rows + config.block, config.block, device=device)
        self.blocks = xp.searchsorted(work[:-1], marks).astype(pattern.dtype)
        self.suits_padding = (
            not device.specs.is_cpu
            and not self.joiner
            and rows >= LEAST_PADDED_ROWS
            and 0 < rows * self.longest <= _MOST_PADDING * pattern.size
        )

    def compressed(self, data: Array) -> Compressed:
        joiner = None
        if self.joiner:
            if (dtype := real_of(data.dtype)) not in self._ones:
                self._ones[dtype] = xp.ones_like(self.joiner.indices, dtype)
            joiner = self.joiner.compressed(self._ones[dtype])
        return Compressed(self.blocks, self.indptr, self.indices, data, joiner)

    def _slots(self) -> tuple[Array, Array]:
        """For each slot of the padded layout: whether it has an entry, and which."""
        places = self.indptr[:-1] + xp.arange(self.longest, device=self.indptr.device)[:, None]
        is_entry = places < self.indptr[1:]
        return is_entry, xp.where(is_entry, places, 0)

    @functools.cached_property
    def _codes(self) -> tuple[Array, Array]:
        (is_entry, places), rows = self._slots(), self.indptr.size - 1
        columns = take(self.indices, places)
        diagonals = xp.where(is_entry, columns - xp.arange(rows, device=columns.device), 0)
        found = xp.flatnonzero(xp.bincount((diagonals + rows).ravel())) - rows
        if found.size > sparse.MOST_DIAGONALS:
            return self.indices[:1], xp.where(is_entry, columns, -1)
        codes = xp.where(is_entry, xp.searchsorted(found, diagonals), sparse.MOST_DIAGONALS)
        return found.astype(self.indices.dtype), codes.astype(np.uint8)

    def padded(self, data: Array) -> Padded:
        return Padded(*self._codes, take(data, self._slots()[1]))


class _Derived:
    """What has been made of a matrix's entries since they were last written."""

    uses = 0.0
    in_order: Array | None = None
    padded: Padded | None = None


_plans = weakref.WeakKeyDictionary[Pattern, _Plan]()
_with_derived = weakref.WeakSet[Storage]()


@pool.give_way
def _forget() -> None:
    for storage in [*_with_derived]:
        storage.known().pop("sparse", None)


def product_of(pattern: Pattern, order: Array | None, data: Array, vectors: float) -> Any:
    """For a compressed pattern with the entries `data[order]`, to multiply so many vectors."""
    if (plan := _plans.get(pattern)) is None:
        plan = _plans[pattern] = _Plan(pattern)
    if order is None and not plan.suits_padding:
        return plan.compressed(data)
    _with_derived.add(storage := data._view.storage)
    by_plan = storage.known().setdefault("sparse", weakref.WeakKeyDictionary())
    derived = by_plan.setdefault(plan, {}).setdefault(data._view.key, _Derived())
    if order is not None:
        if derived.in_order is None:
            derived.in_order = take(data, order)
        data = derived.in_order
    derived.uses += vectors
    if vectors and plan.suits_padding and derived.uses >= USES_BEFORE_PADDING:
        room = 8 * INT64.itemsize * data.size
        if derived.padded is None and pool.spare_bytes(data.device) > room:
            derived.padded = plan.padded(data)
        return derived.padded or plan.compressed(data)
    return plan.compressed(data)


def multiply(pattern: Pattern, order: Array | None, data: Array, x: Array) -> Array:
    """The matrix times a vector or a matrix."""
    return _apply(product_of(pattern, order, data, int(x.ndim == 1)), x)
