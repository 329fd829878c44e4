"""Split-K: a small C over a long k can't fill a device, but a batch of partial products can.

They are added up in a fixed order. Where `cost` has a model, that chooses their count.
"""

from clblas_py.ops.level3.problem import OperandLayout, Problem
from clblas_py.ops.sizes import ceil_div, round_up
from clblas_py.runtime.devices.specs import Specs
from clblas_py.runtime.dtypes import working
from clblas_py.runtime.memory.layout import dense_strides

_SHORTEST_SPLIT = 256
_GPU_SUMS = 16384  # This many sums keep a compute unit busy.


def count(specs: Specs, problem: Problem) -> int:
    """How many splits fill the device, with partial sums that stay small beside the operands."""
    m, n, k = problem.m, problem.n, problem.k
    if specs.is_cpu:
        wanted = specs.compute_units // problem.batch_size if m * n <= 256 * 256 else 1
    else:
        wanted = _GPU_SUMS * specs.compute_units // (problem.batch_size * max(m * n, 256))
    most = min(k // _SHORTEST_SPLIT, (m + n) * k // (16 * m * n))
    repays_a_launch = k >= 1024 and problem.batch_size * (m + n) * k >= 1 << 17
    return max(min(wanted, most), 1) if repays_a_launch else 1


def split(problem: Problem, splits: int) -> Problem:
    """The partial products, into a dense array of the working dtype with the splits first."""
    split_k = round_up(ceil_div(problem.k, splits), 64)  # Each split has whole, aligned k tiles.
    batch = (ceil_div(problem.k, split_k), *problem.batch)

    def stepped(layout: OperandLayout) -> OperandLayout:
        return layout._replace(strides=(split_k * layout.strides[-1], *layout.strides))

    return problem._replace(
        batch=batch,
        k=split_k,
        total_k=problem.k,
        triangle=None,
        c_dtype=working(problem.c_dtype),
        a=stepped(problem.a),
        b=stepped(problem.b),
        c_strides=dense_strides((*batch, problem.m, problem.n)),
    )
