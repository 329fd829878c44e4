"""Small programs in NumPy's words, run on this library and on NumPy."""

import copy
import math
import pickle

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.core.array_scalar import ArrayScalar

_ERRORS = (IndexError, OverflowError, TypeError, ValueError)


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def evaluate(code, xp):
    """The value of the last statement. `A` makes an array of `xp`, and `x` and `m` are two."""
    *statements, expression = code.split("; ")
    names = {"np": np, "xp": xp, "A": xp.asarray, "inf": math.inf, "nan": math.nan}
    names |= {"copy": copy, "pickle": pickle}
    names |= {"x": xp.asarray([1, 2, 3], "float32"), "m": xp.asarray([[1, 2], [3, 4]], "float32")}
    with np.errstate(all="ignore"):
        exec("\n".join(statements), names)
        return eval(expression, names)


def assert_same(actual, expected):
    """The same values and dtype, and a scalar just where NumPy has one."""
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray | np.generic):
        assert isinstance(actual, ArrayScalar | np.generic) == isinstance(expected, np.generic)
        np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)
    else:
        assert actual == expected


def assert_as_numpy(code):
    """The program gives exactly NumPy's result, or raises its kind of error."""
    try:
        expected = evaluate(code, np)
    except _ERRORS as error:
        with pytest.raises(next(kind for kind in _ERRORS if isinstance(error, kind))):
            evaluate(code, clb)
    else:
        assert_same(evaluate(code, clb), expected)
