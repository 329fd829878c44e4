"""Functions that apply a Python callable. They call it in a loop, at Python's speed.

Shared parameters
-----------------
args, kwargs, kw : optional
    Further arguments of each call of the function.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.host import NUMBERS, is_python_data
from clblas_py.core.manual import documented
from clblas_py.core.routine import long_routine
from clblas_py.core.selection import current_device
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.composing import downloaded, into, one_axis
from clblas_py.functions.creation import asarray, empty
from clblas_py.functions.creation_like import zeros_like
from clblas_py.functions.views import expand_dims, moveaxis

__all__ = ["apply_along_axis", "apply_over_axes", "frompyfunc", "piecewise", "vectorize"]

_Callable = Callable[..., Any]
_takes_a_callable: Callable[[_Callable], _Callable] = long_routine


@_takes_a_callable
def apply_along_axis(func1d: _Callable, axis: int, arr: Array, *args: Any, **kwargs: Any) -> Array:
    """A function's results for each vector along an axis. Their axes take the place of that one.

    Parameters
    ----------
    func1d : callable
        It takes a vector, which is an Array even if `arr` is NumPy's. Its first result sets the
        dtype and the shape of all.
    axis : <along>

    Examples
    --------
    >>> print(clb.apply_along_axis(lambda v: v[0] - v[-1], 1, clb.asarray([[5, 1], [2, 3]])))
    [ 4 -1]
    """
    axis = one_axis("apply_along_axis", arr, axis)
    vectors = moveaxis(arr, axis, -1)
    batch = vectors.shape[:-1]
    if 0 in batch:
        raise ValueError(f"apply_along_axis: there are no vectors in shape {arr.shape}")
    for index in np.ndindex(batch):
        value = asarray(func1d(vectors[index], *args, **kwargs), device=arr.device)
        if not any(index):
            results = empty(batch + value.shape, value.dtype, device=arr.device)
        results[index] = value
    new_axes = range(len(batch), results.ndim)
    return moveaxis(results, new_axes, range(axis, axis + len(new_axes)))


@_takes_a_callable
def apply_over_axes(func: _Callable, a: Array, axes: ShapeLike) -> Array:
    """A reduction along each of some axes in turn, which stay in the result.

    Parameters
    ----------
    func : callable
        It takes an Array and an axis, which it may keep or drop.
    axes : int or sequence of ints
        The axes, in the order in which they are reduced.
    """
    rank = a.ndim
    for given in as_integers("apply_over_axes", "axes", axes):
        axis = given + rank if given < 0 else given
        a = asarray(func(a, axis), device=a.device)
        if a.ndim not in (rank, rank - 1):
            raise ValueError(f"apply_over_axes: func gave shape {a.shape} for {rank} axes")
        a = a if a.ndim == rank else expand_dims(a, axis)
    return a


@long_routine
def piecewise(x: Array, condlist: Array, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """A function that is defined in pieces. The result has the shape and the dtype of `x`.

    Parameters
    ----------
    condlist : sequence of array_like of bools
        Where each piece holds. A later one prevails, and where none holds the result is 0.
    funclist : sequence of callables or numbers
        One for each condition, and optionally one for the rest. A callable gets an Array of its
        own elements, for whose number the call waits.

    Examples
    --------
    >>> x = clb.asarray([-2, 0, 3])
    >>> print(clb.piecewise(x, [x < 0, x > 0], [lambda v: -v, 7]))
    [2 0 7]
    """
    masks = condlist.astype(bool, copy=False)
    masks = masks[None] if masks.ndim <= min(x.ndim, 1) else masks
    if len(funclist) - len(masks) not in (0, 1):
        counts = f"{len(masks)} or {len(masks) + 1}"
        raise ValueError(f"piecewise: funclist must have {counts} entries, got {len(funclist)}")
    result = zeros_like(x)
    for i, piece in enumerate(funclist):
        mask = masks[i, ...] if i < len(masks) else ~masks.any(0)
        if not callable(piece):
            result[mask] = piece
        elif (own := x[mask]).size:
            result[mask] = piece(own, *args, **kw)
    return result


def _with_host_results(function: _Callable) -> _Callable:
    """The function may get Arrays from elsewhere than its arguments."""

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return result if type(result) in NUMBERS else downloaded(result)

    return call


def _by_way_of_host(loop: _Callable, *args: Any, **kwargs: Any) -> Any:
    """Each Array is copied to the host once, and each result is copied back if one was."""
    given = [*args, *kwargs.values()]
    beside = first_array(given)
    results = loop(*downloaded(args), **downloaded(kwargs))
    if beside is None and not is_python_data([x for x in given if not callable(x)]):
        return results

    def uploaded(result: Any) -> Any:
        is_array = isinstance(result, np.ndarray)
        if beside is None and not (is_array and result.ndim and result.dtype.kind in "biufc"):
            return result
        device, host = beside.device if beside is not None else current_device(), np.asarray(result)
        if host.dtype.kind not in "biufc":
            raise TypeError(f"an Array holds only numbers, but the function gave {host.dtype}")
        array = asarray(host, promotion.common(device, host.dtype), device=device)
        return array if is_array else scalar_if_0d(array)

    return tuple(map(uploaded, results)) if isinstance(results, tuple) else uploaded(results)


@documented
class vectorize:
    """A Python function of numbers as one of arrays, with the rules of `numpy.vectorize`.

    Python runs it for each element, on the host. Each Array is copied there once, even within
    `transfer_guard`, and the result is copied back. `elementwise` runs a function on the device.

    Parameters
    ----------
    pyfunc : callable, optional
        The function. Without it, the result is a decorator.
    otypes : str or list of dtypes, optional
        The dtype of each result, by default that for the first elements.
    doc : str, optional
        The docstring, by default that of `pyfunc`.
    excluded : set of ints and strs, optional
        The positions and names of arguments that are passed whole.
    cache : bool
        Whether the call that finds the dtypes also serves for the first elements.
    signature : str, optional
        The axes that the function takes and gives itself, such as "(m,n),(n)->(m)".

    Examples
    --------
    >>> print(clb.vectorize(lambda n: n // 2 if n % 2 == 0 else 3 * n + 1)(clb.asarray([6, 3])))
    [ 3 10]
    """

    def __init__(
        self,
        pyfunc: _Callable | None = None,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Any = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if pyfunc is not None and not callable(pyfunc):
            raise TypeError(f"vectorize: pyfunc must be callable, got {pyfunc!r}")
        checked = np.vectorize(otypes=otypes, excluded=excluded, signature=signature)
        self.otypes, self.excluded = checked.otypes, checked.excluded
        self.cache, self.signature, self._doc = cache, signature, doc
        self._adopt(pyfunc)

    def _adopt(self, pyfunc: Any) -> None:
        self.pyfunc = pyfunc
        if pyfunc is not None:
            functools.update_wrapper(self, pyfunc, updated=())
        self.__doc__ = self.__doc__ if self._doc is None else self._doc

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is None:
            self._adopt(*args, **kwargs)
            return self
        function = _with_host_results(self.pyfunc)
        loop = np.vectorize(function, self.otypes, None, self.excluded, self.cache, self.signature)
        return _by_way_of_host(loop, *args, **kwargs)


class _PythonUfunc:
    """NumPy's ufunc of objects, whose results become numbers."""

    def __init__(self, ufunc: Any) -> None:
        self._ufunc = ufunc
        self.nin, self.nout, self.identity = ufunc.nin, ufunc.nout, ufunc.identity

    def __getattr__(self, name: str) -> _Callable:
        if name not in ("reduce", "accumulate", "reduceat", "outer"):
            raise AttributeError(f"a function from frompyfunc has no attribute {name!r}")
        return functools.partial(self._run, getattr(self._ufunc, name))

    def __call__(self, *args: Any, out: Any = None) -> Any:
        if not self.nin <= len(args) <= self.nin + self.nout:
            raise TypeError(f"frompyfunc: the function takes {self.nin} inputs, got {len(args)}")
        return self._run(self._ufunc, *args[: self.nin], out=args[self.nin :] or out)

    def _run(self, method: _Callable, *args: Any, out: Any = None, **options: Any) -> Any:
        def loop(*inputs: Any, **named: Any) -> Any:
            results = method(*inputs, **named)
            return _as_numbers(results) if self.nout == 1 else tuple(map(_as_numbers, results))

        results = _by_way_of_host(loop, *args, **options)
        if out is None:
            return results
        pairs = zip(*(x if isinstance(x, tuple) else (x,) for x in (out, results)), strict=True)
        filled = tuple(into("frompyfunc", *pair) for pair in pairs)
        return filled if self.nout > 1 else filled[0]


def _as_numbers(objects: Any) -> Any:
    is_array = isinstance(objects, np.ndarray)
    values = objects.ravel().tolist() if is_array else [objects]
    if not all(isinstance(x, int | float | complex | np.number | np.bool_) for x in values):
        raise TypeError("frompyfunc: arrays of objects are not offered, so func must give numbers")
    return np.array(values).reshape(objects.shape) if is_array else objects


@documented
def frompyfunc(func: _Callable, /, nin: int, nout: int, **kwargs: Any) -> _PythonUfunc:
    """A Python function of numbers as a ufunc, which runs on the host as `vectorize` does.

    NumPy's gives arrays of objects. This one gives the dtype that all the results promote to.

    Parameters
    ----------
    func : callable
        It takes Python's numbers, and gives a number or a tuple of them.
    nin, nout : int
        How many numbers it takes and gives.
    kwargs : optional
        Only `identity`, which is the result of reducing no elements.

    Returns
    -------
    callable
        It takes `out`, and has the methods `reduce`, `accumulate`, `reduceat` and `outer`.
    """
    if not callable(func):
        raise TypeError(f"frompyfunc: func must be callable, got {func!r}")
    return _PythonUfunc(np.frompyfunc(_with_host_results(func), nin, nout, **kwargs))
