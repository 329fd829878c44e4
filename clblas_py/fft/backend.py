"""The protocol through which `scipy.fft` offers its calls to a back end."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.selection import current_device
from clblas_py.fft import cosine, transforms
from clblas_py.runtime.dtypes import FLOAT64

BY_NAME = {each.__name__: each for each in transforms.TRANSFORMS + cosine.TRANSFORMS}


def dispatch(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result of SciPy's `method`, or NotImplemented, which hands the call back."""
    transform = BY_NAME.get(method.__name__)
    if transform is None or kwargs.get("plan") is not None:
        return NotImplemented
    options = dict(kwargs)
    x = args[0] if args else options.pop("x")
    if not isinstance(x, Array):
        if hasattr(type(x), "__dlpack__") and not isinstance(x, np.ndarray):
            return NotImplemented  # another library's array, which may be on another device
        x = np.asarray(x)
        # SciPy's callers count on double precision for integers, whatever the device has.
        needed = FLOAT64 if x.dtype.kind in "biu" else x.dtype
        if needed.kind not in "fc" or not current_device().supports(needed.newbyteorder("=")):
            return NotImplemented
    return transform(x, *args[1:], **options)
