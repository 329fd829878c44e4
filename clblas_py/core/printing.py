"""An Array as text, in NumPy's format. Of a large one, only what is shown is copied."""

import itertools

import numpy as np

from clblas_py.core.shapes import select
from clblas_py.ops import elementwise
from clblas_py.runtime.memory import pool, transfers
from clblas_py.runtime.memory.view import HostArray, View


def to_str(view: View) -> str:
    with np.printoptions(threshold=_threshold(view)):
        return str(_shown(view))


def to_repr(view: View) -> str:
    extras = [f"dtype={view.dtype}", f"device={view.device.name!r}"]
    if _is_summarized(view) or (not view.size and len(view.shape) > 1):
        extras.insert(0, f"shape={view.shape}")
    values = np.array2string(
        _shown(view), separator=", ", prefix="Array(", threshold=_threshold(view)
    )
    return f"Array({', '.join([values, *extras])})"


def _is_summarized(view: View) -> bool:
    return view.size > np.get_printoptions()["threshold"]


def _threshold(view: View) -> int:
    return 0 if _is_summarized(view) else view.size


def _shown(view: View) -> HostArray:
    """The elements, or both ends of each axis with one element between, which NumPy elides."""
    edge = np.get_printoptions()["edgeitems"]
    if not _is_summarized(view) or not edge:
        return transfers.download(elementwise.in_c_order(view))
    ends = [slice(edge + 1), slice(-edge, None)]
    shown = pool.empty(view.device, tuple(min(n, 2 * edge + 1) for n in view.shape), view.dtype)
    for corner in itertools.product(*(ends if n > 2 * edge else [slice(None)] for n in view.shape)):
        elementwise.copy(select(view, corner), select(shown, corner))
    return transfers.download(shown)
