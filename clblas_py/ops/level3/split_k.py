"""Few sums over a long k can't fill a device. Cutting k makes a batch of partial products.

They are added up in a fixed order. The cuts don't depend on the kernel, so every precision sums,
and overflows, alike.
"""

from clblas_py.ops.level3.problem import Layout, Problem
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import working
from clblas_py.runtime.memory.layout import dense_strides

_SHORTEST_CUT = 256
_GPU_SUMS = 16384  # that keep a compute unit busy


def count(specs: Specs, problem: Problem) -> int:
    """How many cuts fill the device, with partial sums that stay small beside the factors."""
    m, n, k = problem.m, problem.n, problem.k
    if problem.a.structure or problem.b.structure:
        return 1
    if specs.is_cpu:
        wanted = specs.compute_units // problem.members if m * n <= 256 * 256 else 1
    else:
        wanted = _GPU_SUMS * specs.compute_units // (problem.members * max(m * n, 256))
    most = min(k // _SHORTEST_CUT, (m + n) * k // (16 * m * n))
    repays_a_launch = k >= 1024 and problem.members * (m + n) * k >= 1 << 17
    return max(min(wanted, most), 1) if repays_a_launch else 1


def cut(problem: Problem, cuts: int) -> Problem:
    """The partial products, for a dense array in the working dtype whose first axis is the cuts."""
    depth = round_up(ceil_div(problem.k, cuts), 64)  # whole slices, and aligned
    batch = (ceil_div(problem.k, depth), *problem.batch)

    def stepped(layout: Layout) -> Layout:
        return layout._replace(strides=(depth * layout.strides[-1], *layout.strides))

    return problem._replace(
        batch=batch,
        k=depth,
        uncut_k=problem.k,
        triangle=None,
        c_dtype=working(problem.c_dtype),
        a=stepped(problem.a),
        b=stepped(problem.b),
        c_strides=dense_strides((*batch, problem.m, problem.n)),
    )
