"""Running products on a kernel of the test's choice."""

import contextlib
from unittest import mock

import numpy as np

from clblas_py import blas
from clblas_py.ops.level3 import gemm, tensor
from clblas_py.ops.level3.problem import Layout, Problem
from clblas_py.runtime.memory.layout import dense_strides
from clblas_py.runtime.programs.program import forget_plans

_FORMATS = {format.name: format for format in tensor.CANDIDATES}


@contextlib.contextmanager
def forced(config, splits=1):
    forget_plans()
    try:
        with (
            mock.patch.object(gemm, "choose", return_value=config),
            mock.patch.object(gemm.split_k, "count", return_value=splits),
            mock.patch.object(tensor, "works", return_value=True),
        ):
            yield
    finally:
        forget_plans()


def gemm_on(config, *arguments, **options):
    with forced(config):
        return blas.gemm(*arguments, **options)


def portable(name):
    """The stand-in for tensor cores."""
    return tensor.Config("portable", _FORMATS[name], 16, 32, 4, 1)


def tensor_configs(name):
    return [config for known in tensor.CANDIDATES[_FORMATS[name]] for config in known]


def label(config):
    return "-".join(map(str, vars(config).values())).replace(" ", "")


def dense_problem(m, n, k, dtype="float32", batch=()):
    a, b, c = (dense_strides((*batch, *shape)) for shape in ((m, k), (n, k), (m, n)))
    return Problem(batch, m, n, k, np.dtype(dtype), np.dtype(dtype), Layout(a), Layout(b), c)
