"""Random data, and comparisons whose tolerances follow from the dtype and the size."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
PREFIXES = {"h": "float16", "s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}
DTYPES = list(PREFIXES.values())


def random(shape, dtype="float32", seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape)))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def integers(shape, dtype="float32", seed=0):
    """Small integers, whose products and sums are exact."""
    return np.round(2 * random(shape, dtype, seed))


def wide(x):
    x = np.asarray(x)
    return x.astype(np.promote_types(x.dtype, np.float64))


def roundoff(dtype):
    return float(np.finfo(dtype).eps) / 2


def assert_equal(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected))
    assert np.shape(actual) == np.shape(expected)


def assert_rounded(actual, expected, magnitude, terms):
    """The classical bound for a sum of `terms` products whose absolute values sum to `magnitude`.

    It is doubled for the reference's own error, and again for complex products. The result is then
    rounded to its dtype, which matters for float16.
    """
    actual = np.asarray(actual)
    assert actual.shape == np.shape(expected)
    summing = roundoff(np.promote_types(actual.dtype, np.float32)) * 2 * (terms + 2)
    bound = summing * (2 if actual.dtype.kind == "c" else 1) * magnitude
    bound = bound + roundoff(actual.dtype) * np.abs(expected)
    bound = bound + float(np.finfo(actual.dtype).smallest_subnormal)
    np.testing.assert_array_less(np.abs(wide(actual) - expected), bound)


def relative_error(actual, expected):
    return np.linalg.norm(wide(actual) - expected) / np.linalg.norm(expected)


def run_python(*arguments, cwd=ROOT, path=(), **environment):
    """A new interpreter that finds the checkout's package."""
    path = os.pathsep.join(
        [*map(str, (*path, ROOT)), *filter(None, [os.environ.get("PYTHONPATH")])]
    )
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path, "OCLGRIND_LOG": os.devnull} | environment,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
