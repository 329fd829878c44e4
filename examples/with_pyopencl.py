"""A random walk: pyopencl's random numbers, scan and sort on clblas_py's arrays, with no copies.

pyopencl's scan and sort need Mako, which the `examples` extra installs.
"""

import numpy as np
from pyopencl.algorithm import RadixSort
from pyopencl.clrandom import PhiloxGenerator
from pyopencl.scan import InclusiveScanKernel

import clblas_py as clb
from clblas_py import blas

STEPS = 2**16

queue = clb.current_device().queue  # both libraries work through it, so their work is in order

# pyopencl fills one of our arrays, and we measure it.
steps = clb.empty(STEPS, np.float32)
PhiloxGenerator(queue.context, seed=0).fill_normal(steps.to_pyopencl())
print(f"root mean square step: {float(blas.nrm2(steps)) / STEPS**0.5:.2f}")

# Its scan writes the running sum into another.
positions = clb.empty(STEPS, np.float32)
running_sum = InclusiveScanKernel(queue.context, np.float32, "a + b", neutral="0")
running_sum(steps.to_pyopencl(), positions.to_pyopencl())
print(f"the walk ends at {positions[-1]:.1f}; its steps sum to {clb.sum(steps):.1f}")

# Its sort makes a new array, which becomes one of ours. The bits of a size order as the size does.
sort_by_size = RadixSort(
    queue.context, "float *x", key_expr="as_uint(fabs(x[i]))", sort_arg_names=["x"]
)
(by_size,), _ = sort_by_size(steps.to_pyopencl(), key_bits=31)
by_size = clb.asarray(by_size)
print(f"median step size: {abs(float(by_size[STEPS // 2])):.2f}")
share = float(blas.asum(by_size[-STEPS // 10 :])) / float(blas.asum(steps))
print(f"the largest tenth of the steps covers {share:.0%} of the distance")
