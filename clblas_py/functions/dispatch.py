"""NumPy's protocols: its function of an Array is the package's function of the same name."""

import contextlib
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
    if _takes_like(ours):  # NumPy has taken `like` out of the call.
        kwargs = {**kwargs, "like": array}
    return ours(*args, **kwargs)


@functools.cache
def _takes_like(function: Callable[..., Any]) -> bool:
    with contextlib.suppress(ValueError):  # NumPy has no signature for some of its readers.
        return "like" in inspect.signature(function).parameters
    return True


@functools.lru_cache(maxsize=1024)
def counterpart(function: Callable[..., Any]) -> Callable[..., Any] | None:
    """The function that serves Arrays in the place of one of NumPy's, if there is one."""
    name = getattr(function, "__name__", "")
    homes = dict.fromkeys([np, np.lib.stride_tricks], package)
    homes |= {np.emath: package.emath, np.fft: package.fft, np.linalg: package.linalg}
    for theirs, ours in homes.items():
        if getattr(theirs, name, None) is function and name in ours.__all__:
            return getattr(ours, name)  # type: ignore[no-any-return]
    return None
