"""Four small kernels in Python: fill, SAXPY, reverse and rotate."""

import numpy as np

import clblas_py as clb


@clb.kernel
def fill(x, value):
    x[clb.global_id(0)] = value


@clb.kernel
def saxpy(a, x, y):
    i = clb.global_id(0)
    y[i] += a * x[i]


@clb.kernel
def reverse(x):
    i = clb.global_id(0)
    x[i], x[-1 - i] = x[-1 - i], x[i]


@clb.kernel
def rotate(x, steps, rotated):
    i = clb.global_id(0)
    rotated[(i + steps) % len(x)] = x[i]


for dtype in dict.fromkeys([np.dtype("float32"), clb.empty(0).dtype]):  # float64 where there is one
    x, y = clb.arange(1, 10, dtype=dtype), clb.empty(9, dtype)
    fill.over(9)(y, 0.5)
    saxpy.over(9)(2, x, y)
    print(f"saxpy in {dtype}:", *y.get())

x, rotated = np.arange(9), np.empty(9, int)
reverse.over(len(x) // 2)(x)
print("reversed:", *x)
rotate.over(len(x))(x, -2, rotated)
print("and rotated:", *rotated)
