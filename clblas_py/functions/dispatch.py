"""NumPy's protocols: its function of an Array is the package's function of the same name."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.methods import OPERAND_TYPES, package
from clblas_py.core.missing import not_offered
from clblas_py.core.on_device import refuse_if_guarded
from clblas_py.runtime.programs.variables import Variable

_TAKE_LIKE = {np.arange, np.array, np.asarray, np.empty, np.eye, np.full, np.ones, np.zeros}


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    for operand in inputs[::2] if method == "at" else inputs:  # Its second is a key.
        if not isinstance(operand, OPERAND_TYPES):
            return NotImplemented
    ours = counterpart(ufunc)
    if method != "__call__":
        ours = getattr(ours, method, None)
    if ours is None:
        raise TypeError(not_offered(f"{ufunc.__name__}.{method}".removesuffix(".__call__")))
    if method == "at" and not isinstance(inputs[0], Array):
        refuse_if_guarded()
    if "out" in kwargs:
        outs = kwargs["out"]
        if len(outs) == 1:
            (kwargs["out"],) = outs
        for out in outs:
            if isinstance(out, np.ndarray):  # as in `host += array`
                refuse_if_guarded()
    return ours(*inputs, **kwargs)


def call_function(
    array: Array, function: Callable[..., Any], types: Collection[type], args: Any, kwargs: Any
) -> Any:
    if not all(issubclass(each, Array | np.ndarray | Variable) for each in types):
        return NotImplemented
    if (ours := counterpart(function)) is None:
        raise TypeError(not_offered(function.__name__))
    if isinstance(kwargs.get("out"), np.ndarray):
        refuse_if_guarded()
    if function in _TAKE_LIKE:
        kwargs = {**kwargs, "device": array.device}
        if kwargs.get("order") == "C":  # NumPy passes its own default on.
            del kwargs["order"]
    if not args:  # NumPy's name for the first parameter may differ from ours.
        first = next(iter(inspect.signature(function).parameters))
        args = (kwargs.pop(first),) if first in kwargs else ()
    return ours(*args, **kwargs)


@functools.lru_cache(maxsize=1024)
def counterpart(function: Callable[..., Any]) -> Callable[..., Any] | None:
    """The function that serves Arrays in the place of one of NumPy's, if there is one."""
    name = getattr(function, "__name__", "")
    modules = ((np, package), (np.lib.stride_tricks, package), (np.linalg, package.linalg))
    for theirs, ours in (*modules, (np.fft, package.fft)):
        if getattr(theirs, name, None) is function and name in ours.__all__:
            return getattr(ours, name)  # type: ignore[no-any-return]
    return _OTHERS.get(function)


def _on_host(function: Callable[..., Any]) -> Callable[..., Any]:
    """For NumPy's functions whose purpose is to bring the values to the host."""

    def copied(value: Any) -> Any:
        return value.get() if isinstance(value, Array) else value

    return lambda *args, **named: function(
        *map(copied, args), **{name: copied(value) for name, value in named.items()}
    )


_OTHERS: dict[Any, Callable[..., Any]] = {
    **{each: _on_host(each) for each in (np.save, np.savez, np.savez_compressed, np.savetxt)},
}
