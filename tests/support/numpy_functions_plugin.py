"""A pytest plugin under which NumPy's own tests of its functions call the library's.

A test's `np`, and the functions that it imported, are replaced. Its arrays stay NumPy's, and
results are copied back. A call on data that is left out, such as strings, goes to NumPy, so that
the rest of the test runs. A test that made no call of ours is skipped. Kernels give no warnings,
and messages have their own words, so neither is checked.
"""

import collections
import contextlib
import functools
import importlib
import pkgutil
import re
import types

import numpy as np
import pytest

import clblas_py as clb
from clblas_py.core.array_scalar import to_host
from clblas_py.core.trees import mapped, parts
from clblas_py.core.uploads import Viewed
from clblas_py.runtime.dtypes import C_NAMES
from tests.support import numpy_failures

# Tests make their operands with these. Our own tests compare them with NumPy's.
_MAKE_OPERANDS = """array asarray asanyarray arange empty zeros ones full empty_like zeros_like
    ones_like full_like copy all any ndarray ufunc random linalg fft testing lib save load"""
_FAILURES = {
    pattern: reason
    for each in pkgutil.iter_modules(numpy_failures.__path__)
    for pattern, reason in importlib.import_module(
        f"{numpy_failures.__name__}.{each.name}"
    ).FAILURES.items()
}
_calls = collections.Counter()


def _is_left_out(value):
    if isinstance(value, np.ndarray | np.generic):
        is_subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
        return (
            is_subclass or value.dtype.kind == "T" or value.dtype.newbyteorder("=") not in C_NAMES
        )
    if isinstance(value, type | np.dtype) and value is not np.ndarray:
        return np.dtype(value).newbyteorder("=") not in C_NAMES
    if isinstance(value, list | tuple):
        with contextlib.suppress(ValueError, TypeError):  # It may be ragged.
            is_key = any(isinstance(x, slice) or callable(x) for x in parts(value))
            return not is_key and np.asarray(value).dtype.kind not in "biufc"
    return type(value).__module__ in ("decimal", "fractions", "datetime")


def _leaves_out(args, kwargs):
    with contextlib.suppress(TypeError):
        if _is_left_out(np.dtype(kwargs.get("dtype"))):
            return True
    return any(_is_left_out(x) for each in (*args, *kwargs.values()) for x in parts(each))


class _Ours:
    """A function, a ufunc or an index trick of ours, on NumPy's arrays."""

    def __init__(self, ours, theirs):
        name = getattr(theirs, "__name__", type(theirs).__name__)
        vars(self).update(_ours=ours, _theirs=theirs, __name__=name, __doc__=ours.__doc__)

    def __setattr__(self, name, value):
        setattr(self._ours, name, value)
        setattr(self._theirs, name, value)

    def __call__(self, *args, **kwargs):
        if _leaves_out(args, kwargs):
            return self._theirs(*args, **kwargs)
        _calls["ours"] += 1
        if Viewed in getattr(self._ours, "__annotations__", {}).values():
            # Of NumPy's arrays, NumPy would make the views.
            args = mapped(lambda x: clb.asarray(x) if isinstance(x, np.ndarray) else x, args)
        result = self._ours(*args, **kwargs)
        if callable(result) and isinstance(self._ours, type):
            return _Ours(result, self._theirs(*args, **kwargs))
        return mapped(lambda x: to_host(x) if isinstance(x, clb.Array) else x, result)

    def __getitem__(self, key):
        return _Ours(self._ours.__getitem__, self._theirs.__getitem__)(key)

    def __getattr__(self, name):
        ours, theirs = getattr(self._ours, name), getattr(self._theirs, name)
        return _Ours(ours, theirs) if callable(ours) else ours


@functools.cache
def _counterpart(name):
    theirs = getattr(np, name)
    ours = vars(clb).get(name, theirs)
    is_replaced = ours is not theirs and name not in _MAKE_OPERANDS.split()
    is_replaced &= not isinstance(ours, types.ModuleType | float)
    return _Ours(ours, theirs) if is_replaced else theirs


class _Namespace:
    def __getattr__(self, name):
        return _counterpart(name)


class _Pytest:
    def raises(self, kind, *call, match=None, **kwargs):
        return pytest.raises(kind, *call, **kwargs)

    def warns(self, kind=Warning, *call, match=None, **kwargs):
        return call[0](*call[1:], **kwargs) if call else contextlib.nullcontext([])

    deprecated_call = warns

    def __getattr__(self, name):
        return getattr(pytest, name)


def _replacement(name, value):
    if value is np:
        return _Namespace()
    if value is pytest:
        return _Pytest()
    if value is np.testing.assert_raises_regex:
        return lambda kind, _, *call, **named: np.testing.assert_raises(kind, *call, **named)
    if name == "assert_warns":
        return _Pytest().warns
    name = getattr(value, "__name__", name)
    is_numpys = isinstance(name, str) and name in np.__all__ and vars(np).get(name) is value
    return _counterpart(name) if is_numpys else value


def _replace_in(holder):
    """Functions may also stand in a list or a dict of a module or a class."""
    for name, value in [*vars(holder).items()]:
        if name.startswith(("__", "@", "pytestmark")):
            continue
        new = mapped(functools.partial(_replacement, name), value)
        if new is not value:
            setattr(holder, name, new)


def pytest_configure():
    clb.ones(1).get()  # The first use checks the driver.


def pytest_collection_modifyitems(items):
    classes = {base for item in items if item.cls for base in item.cls.__mro__[:-1]}
    for holder in {item.module for item in items} | classes:
        _replace_in(holder)
    for item in items:
        for name, value in getattr(getattr(item, "callspec", None), "params", {}).items():
            item.callspec.params[name] = mapped(functools.partial(_replacement, ""), value)
        for pattern, reason in _FAILURES.items():
            if re.search(pattern, f"{item.module.__name__}::{item.nodeid.partition('::')[2]}"):
                item.add_marker(pytest.mark.xfail(reason=reason, run=False))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    before = _calls["ours"]
    result = yield
    if _calls["ours"] == before:
        pytest.skip("it made no call of ours")
    return result
