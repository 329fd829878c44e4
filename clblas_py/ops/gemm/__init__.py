"""Matrix products: the choice among the micro-kernels, and what they all need done first."""

from clblas_py.ops import elementwise
from clblas_py.ops.elementwise import Scalar
from clblas_py.ops.gemm import cpu, split, tiled
from clblas_py.ops.gemm.product import Factor, Launcher, Problem, Product
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import FLOAT16, FLOAT32, DType, working
from clblas_py.runtime.program import planner
from clblas_py.runtime.specs import Specs
from clblas_py.runtime.view import View

Config = cpu.Config | split.Config | tiled.Config


def choose(specs: Specs, problem: Problem, precision: str | None) -> Config:
    if specs.is_cpu:
        return cpu.choose(specs, problem)
    if precision != "plain" and (config := split.choose(specs, problem)):
        return config
    return tiled.choose(specs, problem)


@planner
def _plan(device: Device, specs: Specs, problem: Problem, precision: str | None) -> Launcher:
    config = choose(specs, problem, precision)
    if isinstance(config, split.Config) and not split.works(device, config):
        config = choose(specs, problem, "plain")
    return config.prepare(device, problem)


def gemm(
    alpha: Scalar, a: Factor, b: Factor, beta: Scalar, c: View, precision: str | None = None
) -> None:
    """c = alpha * a * b + beta * c, in the dtype of c. Any input may overlap c."""
    if 0 in c.shape:
        return
    if a.view.shape[1] == 0 or (not isinstance(alpha, View) and alpha == 0):
        elementwise.apply("rescale", c.dtype, (beta,), (c,))
        return
    if c.shape[1] == 1 or (c.shape[0] > 1 and abs(c.strides[0]) < abs(c.strides[1])):
        a, b, c = b, a, c.transposed()  # every kernel stores along rows
    halves = a.view.dtype == b.view.dtype == FLOAT16 and c.dtype == FLOAT32
    dtype = FLOAT16 if halves else c.dtype
    product = Product(
        _scalar(alpha, c), _factor(a, dtype, c), _factor(b, dtype, c), _scalar(beta, c), c
    )
    _plan(c.device, product.problem, precision)(product)


def _factor(factor: Factor, dtype: DType, c: View) -> Factor:
    if factor.view.dtype == dtype and not factor.view.may_overlap(c):
        return factor
    return Factor(elementwise.duplicate(factor.view, dtype), factor.conjugated)


def _scalar(scalar: Scalar, c: View) -> Scalar:
    return elementwise.duplicate(scalar, working(c.dtype)) if isinstance(scalar, View) else scalar
