"""An Array's elements as one vector in C order, to read and to assign to."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.methods import package
from clblas_py.functions.creation import arange, asarray
from clblas_py.functions.indexing import unravel

__all__ = ["flatiter"]


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[["flatiter", Any], Any]:
    return lambda self, other: compare(self.copy(), other)


@documented
class flatiter:
    """What `Array.flat` gives: an iterator that can also be indexed as a vector.

    Parameters
    ----------
    base : Array
        The array whose elements it counts in C order. `index` is that of the next one.
    """

    def __init__(self, base: Array) -> None:
        self.base, self.index = base, 0

    @property
    def coords(self) -> tuple[int, ...]:
        """The next element's index along each axis."""
        return self._place(self.index)

    def copy(self) -> Array:
        """All the elements.

        Returns
        -------
        Array
            A new vector.
        """
        return self.base.flatten()

    def _place(self, index: Any) -> tuple[Any, ...]:
        return unravel(index, self.base.shape)

    def _places(self, key: Any) -> tuple[Any, ...]:
        size = self.base.size
        if type(key) is int:
            return self._place(range(size)[key])
        if isinstance(key, slice):
            return self._place(arange(*key.indices(size), device=self.base.device))
        return self._place(arange(size, device=self.base.device)[key])

    def __getitem__(self, key: Any) -> Array:
        if (view := self.base._view.reshaped((self.base.size,))) is None:
            return self.base[self._places(key)]
        return Array(view)[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        """Too few values are repeated, and spare ones are dropped."""
        target, places = self.base, key
        if (view := target._view.reshaped((target.size,))) is None:
            places = self._places(key)
        else:
            target = Array(view)
        if package.ndim(value):
            values = asarray(value, target.dtype, device=target.device)
            shape = target[places].shape
            if not shape and values.size != 1:
                raise ValueError(f"flat: can't assign {values.size} values to one element")
            if not values.size:
                return
            value = package.resize(values, shape)
        target[places] = value

    def __iter__(self) -> Iterator[Array]:
        return self

    def __next__(self) -> Array:
        if self.index >= self.base.size:
            raise StopIteration
        self.index += 1
        return self.base[self._place(self.index - 1)]

    def __len__(self) -> int:
        return self.base.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.copy().__array__(dtype, copy)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
