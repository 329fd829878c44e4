"""Running a product on a kernel of the test's choice."""

from unittest import mock

from clblas_py import blas
from clblas_py.ops import gemm


def gemm_on(config, *arguments, **options):
    def plan(device, problem, precision):
        return config.prepare(device, problem)

    with mock.patch.object(gemm, "_plan", plan):
        return blas.gemm(*arguments, **options)
