"""The methods that every ufunc has. Their work is in `ufunc_methods.py` and `ufunc_at.py`.

Shared parameters
-----------------
axis : int
    The axis to work along. A negative one counts from the end.
dtype : dtype, optional
    The dtype to compute in. By default `add` and `multiply` take integers in 64 bits.

Returns
-------
Array or ndarray
    `out` if it is passed. Else NumPy's if an operand is and none is an Array, else an Array.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from clblas_py.core.manual import documented
from clblas_py.core.methods import package
from clblas_py.core.shapes import ShapeLike


@documented
class Methods:
    """The base of `Ufunc`. The work is built on the ufuncs, so it is looked up at each call."""

    model: np.ufunc
    __name__: str

    def reduce(
        self,
        array: ArrayLike,
        /,
        axis: ShapeLike | None = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Any:
        """The ufunc applied between all elements along an axis, as `numpy.ufunc.reduce`.

        A ufunc that depends on the order, such as `subtract`, is parallel only across other axes.

        Parameters
        ----------
        axis : int, tuple of ints or None
            The axes to reduce. None means all.
        initial : number, optional
            The value to start from. With no identity, `where` or an empty axis needs it.
        where : array_like of bool
            Which elements count. It broadcasts to the shape of `array`.

        Examples
        --------
        >>> print(clb.bitwise_or.reduce(clb.asarray([1, 4, 5])))
        5
        """
        options = (axis, dtype, _only(out), keepdims, initial, where)
        return self._work("reduce").reduce(self.__name__, array, *options)

    def accumulate(
        self, array: ArrayLike, /, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None
    ) -> Any:
        """The running results along an axis, as `numpy.ufunc.accumulate`.

        A ufunc that depends on the order, such as `subtract`, is parallel only across other axes.

        Examples
        --------
        >>> print(clb.maximum.accumulate(clb.asarray([1, 3, 2, 5])))
        [1 3 3 5]
        """
        return self._work("accumulate").accumulate(self.__name__, array, axis, dtype, _only(out))

    def reduceat(
        self,
        array: ArrayLike,
        /,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Any:
        """The reduction of each slice from one index to the next, as `numpy.ufunc.reduceat`.

        Parameters
        ----------
        indices : array_like of ints
            The starts of the slices. One that is not below the next gives its element alone. The
            call waits to check that they are in range.

        Examples
        --------
        >>> print(clb.add.reduceat(clb.arange(6), [0, 2, 5]))
        [1 9 5]
        """
        options = (indices, axis, dtype, _only(out))
        return self._work("reduceat").reduceat(self.__name__, array, *options)

    def outer(self, A: ArrayLike, B: ArrayLike, /, **kwargs: Any) -> Any:
        """The ufunc of every pair of elements, as `numpy.ufunc.outer`.

        Parameters
        ----------
        A, B : array_like
            The inputs. The result has the axes of the first, and then those of the second.
        kwargs : keywords
            The ufunc's own, such as `out` and `dtype`.

        Examples
        --------
        >>> print(clb.multiply.outer(clb.asarray([1, 2]), [1, 10]))
        [[ 1 10]
         [ 2 20]]
        """
        return self._work("outer").outer(self.__name__, A, B, **kwargs)

    def at(self, a: Any, indices: Any, b: ArrayLike | None = None, /) -> None:
        """Update `a[indices]` in place, once for each time that an index occurs.

        Every run gives the same bits. A GPU may combine the values of one index first, and so round
        differently: it sums floats pairwise, or in fixed point to 2^-62 of the largest.

        Parameters
        ----------
        a : Array or ndarray
            The array to update.
        indices : key
            Whatever can index `a`. The call waits to check an Array of integers.
        b : array_like, optional
            The second operand of a binary ufunc. It broadcasts to the shape of `a[indices]`.

        Examples
        --------
        >>> a = clb.zeros(3, int)
        >>> clb.add.at(a, [0, 2, 2], 5)
        >>> print(a)
        [ 5  0 10]
        """
        if self.model.nout != 1 or (b is None) != (self.model.nin == 1):
            raise ValueError(f"{self.__name__}.at needs one output, and b just for a second input")
        package.functions.ufunc_at.at(self.__name__, a, indices, b)

    def _work(self, method: str) -> Any:
        if self.model.nin != 2 or (self.model.nout != 1 and method != "outer"):
            raise ValueError(f"{self.__name__}.{method} needs a ufunc of two inputs and one output")
        return package.functions.ufunc_methods


def _only(out: Any) -> Any:
    if type(out) is not tuple:
        return out
    if len(out) != 1:
        raise ValueError(f"out must be one array, got a tuple of {len(out)}")
    return out[0]
