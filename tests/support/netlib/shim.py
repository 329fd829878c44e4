"""Runs inside a tester: turns a Fortran call into the library's, on views of the same memory."""

import ctypes
import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from clblas_py import blas
from tests.support.checks import PREFIXES
from tests.support.netlib.routines import ROUTINES, letter_of

_SIZES = {"m", "n", "k", "kl", "ku"}
_LETTERS = {"trans", "trans_a", "trans_b", "side"}
_FLAGS = {"lower": b"L", "diag": b"U"}  # the letter that means True
_STEPS = {"inc", "ld"}
_SCALARS = {"alpha", "beta", "real"}

_calls = Counter()


def report():
    Path("calls.json").write_text(json.dumps(_calls))


def call(name, arguments_at, result_at):
    _calls[name] += 1
    interface, dtype = ROUTINES[name], np.dtype(PREFIXES[letter_of(name)])
    names = interface.arguments.split()
    addresses = list((ctypes.c_void_p * len(names)).from_address(arguments_at))
    sizes, options = _settings(names, addresses)
    shapes = iter(interface.shapes(SimpleNamespace(**sizes, **options)))
    options |= {keyword: sizes.get(keyword, True) for keyword in interface.keywords}

    operands = []
    for index, (argument, address) in enumerate(zip(names, addresses, strict=True)):
        if argument in _SCALARS:
            kind = np.finfo(dtype).dtype if argument == "real" else dtype
            operands.append(_view(address, kind)[()])
        elif argument not in {*sizes, *options, *_STEPS}:
            has_step = _STEPS.intersection(names[index + 1 : index + 2])
            step = _integer(addresses[index + 1]) if has_step else 1
            operands.append(_view(address, dtype, next(shapes), step))

    routine = getattr(blas, name)
    adapter = next((each for end, each in _ADAPTERS.items() if name.endswith(end)), _plain)
    result = adapter(routine, *operands, **options)
    if result_at:
        _view(result_at, result.dtype)[()] = result


def _settings(names, addresses):
    sizes, options = {}, {}
    for name, address in zip(names, addresses, strict=True):
        if name in _SIZES:
            sizes[name] = _integer(address)
        elif name in _LETTERS:
            options[name] = ctypes.string_at(address, 1).decode()
        elif name in _FLAGS:
            options[name] = ctypes.string_at(address, 1) == _FLAGS[name]
    return sizes, options


def _integer(address):
    return ctypes.c_int.from_address(address).value


def _view(address, dtype, shape=(), step=1):
    """A scalar, a vector whose increment is `step`, or a matrix whose leading dimension it is."""
    strides = [dtype.itemsize * each for each in [(), (step,), (1, step)][len(shape)]]
    reach = sum(max(n - 1, 0) * abs(stride) for n, stride in zip(shape, strides, strict=True))
    memory = (ctypes.c_char * (reach + dtype.itemsize)).from_address(address)
    return np.ndarray(shape, dtype, memory, reach if step < 0 else 0, strides)


def _plain(routine, *operands, **options):
    return routine(*operands, **options)


def _update(routine, *operands):
    """The library refuses an output that repeats an element, so take those one at a time."""
    y = operands[-1]
    if y.strides != (0,):
        return routine(*operands)
    for i in range(len(y)):
        routine(*(each[i : i + 1] if each.ndim else each for each in operands))


def _iamax(routine, x):
    return np.int32(routine(x) + 1 if x.size else 0)


def _general_product(routine, alpha, a, x, beta, y, **options):
    """With an empty x Netlib leaves y alone, where the library scales it as gemm does."""
    routine(alpha, a, x, beta if x.size else 1, y, **options)


def _rotg(routine, a, b, c, s):
    """Netlib also leaves r in a, and in b one number from which c and s can be rebuilt."""
    c[()], s[()] = routine(a, b)
    z = s if abs(a) > abs(b) or b == 0 else 1 / c if c else 1
    a[()], b[()] = c * a + s * b, z


def _rotmg(routine, d1, d2, x1, y1, param):
    d1[()], d2[()], x1[()], param[:] = routine(d1, d2, x1, y1)


# Where the two interfaces differ in more than their arguments.
_ADAPTERS = {
    "axpy": _update,
    "copy": _update,
    "swap": _update,
    "amax": _iamax,
    "gemv": _general_product,
    "gbmv": _general_product,
    "rotg": _rotg,
    "rotmg": _rotmg,
}
