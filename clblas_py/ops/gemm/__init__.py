"""Matrix products: the choice among the kernels, and what they all need done first."""

from typing import NamedTuple

from clblas_py.ops import elementwise, reduction
from clblas_py.ops.elementwise import Scalar
from clblas_py.ops.gemm import cpu, cuts, tensor, tiled, tiny
from clblas_py.ops.gemm.product import Factor, Launcher, Problem, arguments, problem_of
from clblas_py.runtime import memory
from clblas_py.runtime.device import Device
from clblas_py.runtime.dtypes import FLOAT16, FLOAT32, DType, working
from clblas_py.runtime.program import planner
from clblas_py.runtime.specs import Specs
from clblas_py.runtime.view import Shape, View

Config = cpu.Config | tensor.Config | tiled.Config | tiny.Config


def choose(specs: Specs, problem: Problem, precision: str | None) -> Config:
    if specs.is_cpu:
        return cpu.choose(specs, problem)
    return (
        tiny.choose(specs, problem)
        or tensor.choose(specs, problem, precision)
        or tiled.choose(specs, problem)
    )


class _Plan(NamedTuple):
    launch: Launcher
    packed_problem: bytes
    partials: Shape | None  # the shape of the partial products, if k is cut


@planner
def _plan(device: Device, specs: Specs, problem: Problem, precision: str | None) -> _Plan:
    partials = None
    if (count := cuts.count(specs, problem)) > 1:
        problem = cuts.cut(problem, count)
        partials = (*problem.batch, problem.m, problem.n)
    config = choose(specs, problem, precision)
    if isinstance(config, tensor.Config) and not tensor.works(device, config, problem.dtype):
        config = choose(specs, problem, "plain")
    return _Plan(config.prepare(device, problem), problem.pack(), partials)


def gemm(
    alpha: Scalar, a: Factor, b: Factor, beta: Scalar, c: View, precision: str | None = None
) -> None:
    """c = alpha * a * b + beta * c for each member of a batch, in the dtype of c.

    The factors' batches broadcast to that of c. Any input may overlap c.
    """
    if 0 in c.shape:
        return
    if a.view.shape[-1] == 0 or (not isinstance(alpha, View) and alpha == 0):
        elementwise.apply("rescale", c.dtype, (beta,), (c,))
        return
    if c.shape[-1] == 1 or (c.shape[-2] > 1 and abs(c.strides[-2]) < abs(c.strides[-1])):
        a, b, c = b, a, c.swapped()  # every kernel stores along rows
    halves = c.dtype == FLOAT32 and a.view.dtype == b.view.dtype == FLOAT16
    dtype = FLOAT16 if halves else c.dtype
    a, b, alpha, beta = _factor(a, dtype, c), _factor(b, dtype, c), _own(alpha, c), _own(beta, c)

    plan = _plan(c.device, problem_of(a, b, c), precision)
    if plan.partials is None:
        plan.launch(arguments(plan.packed_problem, alpha, a.view, b.view, beta, c))
        return
    number = working(c.dtype)
    partials = memory.empty(c.device, plan.partials, number)
    one, zero = number.type(1), number.type(0)
    plan.launch(arguments(plan.packed_problem, one, a.view, b.view, zero, partials))
    is_bare = alpha == 1 and beta == 0
    sums = c if is_bare else memory.empty(c.device, c.shape, number)
    reduction.reduce("sum", number, (partials,), (0,), sums)
    if not is_bare:
        elementwise.apply("axpby", number, (alpha, sums, beta), (c,))


def _factor(factor: Factor, dtype: DType, c: View) -> Factor:
    view = factor.view
    if view.dtype != dtype or view.may_overlap(c):
        view = elementwise.duplicate(view, dtype)
    if len(c.shape) > 2:
        view = view.broadcast(c.shape[:-2] + view.shape[-2:])
    return factor if view is factor.view else factor._replace(view=view)


def _own(scalar: Scalar, c: View) -> Scalar:
    return elementwise.duplicate(scalar, working(c.dtype)) if isinstance(scalar, View) else scalar
