"""Where a mask is true. Finding that waits for the count, so a small mask remembers it."""

import weakref
from typing import cast

from clblas_py.core.array import Array
from clblas_py.ops import scan
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View

_MOST_REMEMBERED = 1 << 17  # A mask of up to so many elements keeps its positions.
_MOST_MASKS = 16  # Only so many of the latest masks do.
_counted: list[weakref.ref[Storage]] = []  # The oldest mask comes first.


def positions(mask: View) -> View:
    """Those of the true elements, counted in C order."""
    return scan.positions(mask.reshaped((mask.size,)) or Array(mask).reshape(-1)._view)


def remembered_positions(mask: View) -> View:
    """A mask often serves several operands in a row. Nothing may write to the result."""
    if dry_run.is_active() or mask.size > _MOST_REMEMBERED:
        return positions(mask)
    known = mask.storage.known()
    key, places = known.get("positions", (None, None))
    if key != mask.key:
        known["positions"] = mask.key, (places := positions(mask))
        _counted.append(weakref.ref(mask.storage))
        _forget(_MOST_MASKS)
    return cast("View", places)


def _forget(kept: int = 0) -> None:
    oldest = _counted[: max(len(_counted) - kept, 0)]
    del _counted[: len(oldest)]
    for reference in oldest:
        if reference not in _counted and (storage := reference()) is not None:
            storage.known().pop("positions", None)


pool.give_way(_forget)
