"""Random numbers on a device: NumPy's `Generator`, its `RandomState`, and the functions of that.

The streams are not NumPy's. A seed gives the same integers and uniform numbers on every device.
Other numbers may differ between devices by rounding. A parameter that is an Array makes the call
wait, if NumPy refuses some of its values.

Shared parameters
-----------------
size : int or tuple of ints, optional
    The shape of the result, to which the parameters must broadcast. By default their own shape,
    so a scalar for numbers.
dtype : {float32, float64}
    On a device without float64, float32 stands in for the default.
out : Array or ndarray, optional
    Receives the numbers, and is returned. It has that dtype, and gives the size.
loc : float or array_like
    The centre of the distribution.
scale : float or array_like
    The factor by which the distribution is stretched. It is not negative.
shape : float or array_like
    The shape parameter, which is the mean at a scale of 1. It is not negative.
low, high : int or array_like
    The ends of the range. With one argument, the range runs from 0 to that.
integer_dtype : dtype
    An integer dtype that holds the range, or bool.
bounds : float or array_like
    The ends of the interval.
ngood, nbad : int or array_like
    The counts of good and of bad items.
nsample : int or array_like
    The count of items that are drawn, without replacement.
alpha : (k,) array_like
    The concentration of each part.
mean : (k,) array_like
    The mean of each component.
cov : (k, k) array_like
    The covariance, which is symmetric and positive semidefinite.
check_valid : {"warn", "raise", "ignore"}
    What happens if the covariance is not so.
tol : float
    The tolerance of that check, to which the factorization's roundoff is added.
population : int or array_like
    The elements. An integer stands for its `arange`.
shuffled : Array, ndarray or list
    It is changed in place.
replace : bool
    Whether an element may be drawn again.
weights : array_like, optional
    The probability of each element. The call waits to check that they sum to 1.

Returns
-------
Array
    On the generator's device. The module's own functions use the current device.
"""

import typing as _typing

import numpy as _np

from clblas_py.core.missing import not_offered as _not_offered
from clblas_py.random.generator import Generator, default_rng
from clblas_py.random.legacy import RandomState
from clblas_py.random.legacy import shared_state as _shared_state

if _typing.TYPE_CHECKING:
    from numpy.random import SeedSequence

_state = _shared_state()
_functions = {name: getattr(_state, name) for name in dir(_state) if name[0] != "_"}
_functions |= dict.fromkeys(["ranf", "sample"], _state.random_sample)
del _functions["tomaxint"]  # NumPy has it only as a method.
globals().update(_functions)

__all__ = ["Generator", "RandomState", "SeedSequence", "default_rng"]
if not _typing.TYPE_CHECKING:
    __all__ = sorted([*__all__, *_functions])


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> _typing.Any:
    if name == "SeedSequence":  # `numpy.random` is slow to import, so this waits for its first use.
        return _np.random.SeedSequence
    if name.endswith("bit_generator") or (name[0] != "_" and name in _np.random.__all__):
        raise AttributeError(_not_offered(name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
