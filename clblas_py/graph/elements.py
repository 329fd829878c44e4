"""Elements that were read from arrays. Each is copied only if its array is about to change.

Most, as in `a[i] += b[i]`, are dropped before then, and so cost no operation.
"""

import functools
import sys
from collections.abc import Iterable

from clblas_py.graph import tiers
from clblas_py.graph.forms import Entry, Form
from clblas_py.ops import elementwise
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.program import forget_with_plans

LARGE_BYTES = 1 << 20  # No element keeps a larger storage alive past a cut.
_MOST_BORROWED = 128
_MOST_LARGE = 16  # Elements keep at most so many such storages alive until then.
_MOST_ENTRIES = 512  # A copy doesn't cut the tape, however long that is.


class Elements:
    """A borrowed view lies in its array's storage. Its copy moves it, in place, to its own."""

    def __init__(self, device: Device, entries: list[Entry]) -> None:
        self._device, self._entries = device, entries
        self.borrowed: dict[View, Form] = {}  # Each has the form that copies it.
        self._large: set[int] = set()  # It has the id of each large storage that may be held.

    def borrow(self, view: View) -> None:
        if len(self.borrowed) >= _MOST_BORROWED or len(self._entries) >= _MOST_ENTRIES:
            self._device.flush()
        if view.storage.size > LARGE_BYTES and id(view.storage) not in self._large:
            if len(self._large) >= _MOST_LARGE:
                self._device.flush()
                self._large.clear()
            self._large.add(id(view.storage))
        self.borrowed[view] = _copy_form(self._device, view.dtype)

    def copy(self, only_large: bool = False) -> None:
        """Add to the tape a copy of each that is still in use."""
        borrowed = self.borrowed
        for view, references in _with_references(borrowed):
            source, itemsize = view.storage, view.dtype.itemsize
            if references == _UNUSED:
                borrowed.pop(view, None)
            elif not only_large or source.size > LARGE_BYTES:
                own = Storage(itemsize)
                # No call is made from this test on, so no finalizer or thread can come between.
                if view in borrowed:
                    starts = (view.offset * itemsize, 0)
                    self._entries += ((borrowed[view], (source, own), starts, []),)
                    view.storage, view.offset = own, 0
                    del borrowed[view]


def _with_references(keys: Iterable[View]) -> list[tuple[View, int]]:
    """Reference counts tell what is in use. A weak reference would die before a finalizer ran."""
    views = [*keys]
    counts = [*map(sys.getrefcount, views)]
    return [*zip(views, counts, strict=True)]


_UNUSED = _with_references({object(): None})[0][1]  # type: ignore[dict-item]


@functools.cache
def _copy_form(device: Device, dtype: DType) -> Form:
    function = elementwise.blas_function("copy", dtype, 1, 1)
    form = Form(device, elementwise.launch, (function,), [(dtype, (), ())] * 2)
    tiers.prepare(form, tiers.program_for(form, []), [0, 0], [])
    return form


forget_with_plans(_copy_form.cache_clear)
