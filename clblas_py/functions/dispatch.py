"""The one table for NumPy's protocols: the function that serves an Array in place of each key."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.shapes import ShapeLike, as_axes
from clblas_py.functions import (
    creation,
    elementwise,
    indexing,
    linear_algebra,
    manipulation,
    searching,
    statistical,
    ufuncs,
    utility,
)
from clblas_py.runtime.memory.layout import pick


def _clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **named: Any) -> Any:
    """NumPy has two names for each bound."""
    return elementwise.clip(a, **{"min": a_min, "max": a_max, **named}, out=out)


def _size(a: Array, axis: ShapeLike | None = None) -> int:
    return a.size if axis is None else math.prod(pick(a.shape, as_axes("size", axis, a.ndim)))


def _result_type(*values: Any) -> Any:
    return np.result_type(*(each.dtype if isinstance(each, Array) else each for each in values))


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **ufuncs.ROUTINES,
    operator.getitem: indexing.get_item,
    operator.setitem: indexing.set_item,
    operator.pow: ufuncs.power_operator,
    np.all: utility.all,
    np.allclose: utility.allclose,
    np.amax: statistical.max,
    np.amin: statistical.min,
    np.angle: elementwise.angle,
    np.any: utility.any,
    np.argmax: searching.argmax,
    np.argmin: searching.argmin,
    np.around: elementwise.round,
    np.asarray: creation.asarray,
    np.clip: _clip,
    np.concatenate: manipulation.concatenate,
    np.copy: lambda a: a.astype(a.dtype),
    np.empty_like: creation.empty_like,
    np.full_like: creation.full_like,
    np.imag: lambda val: val.imag,
    np.isclose: elementwise.isclose,
    np.iscomplexobj: lambda x: x.dtype.kind == "c",
    np.isrealobj: lambda x: x.dtype.kind != "c",
    np.linalg.norm: linear_algebra.norm,
    np.matmul: linear_algebra.matmul,
    np.max: statistical.max,
    np.mean: statistical.mean,
    np.min: statistical.min,
    np.ndim: lambda a: a.ndim,
    np.ones_like: creation.ones_like,
    np.ravel: lambda a: a.reshape(-1),
    np.real: lambda val: val.real,
    np.reshape: lambda a, shape: a.reshape(shape),
    np.result_type: _result_type,
    np.roll: manipulation.roll,
    np.round: elementwise.round,
    np.shape: lambda a: a.shape,
    np.size: _size,
    np.sum: statistical.sum,
    np.transpose: lambda a, axes=None: a.transpose(axes),
    np.where: searching.where,
    np.zeros_like: creation.zeros_like,
}
