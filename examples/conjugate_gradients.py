"""Solve a positive definite system. Vectors and scalars stay on the device throughout."""

import numpy as np

import clblas_py as clb
from clblas_py import blas


def conjugate_gradients(a, b, tolerance=1e-5):
    x, residual, direction = clb.zeros_like(b), b.copy(), b.copy()
    square = blas.dot(residual, residual)
    goal = tolerance**2 * float(square)
    for step in range(1, len(b) + 1):
        image = blas.symv(1, a, direction)
        length = square / blas.dot(direction, image)
        blas.axpy(length, direction, x)
        blas.axpy(-length, image, residual)
        square, last_square = blas.dot(residual, residual), square
        if step % 5 == 0 and square <= goal:  # only this waits for the device
            break
        blas.axpby(1, residual, square / last_square, direction)
    return x, step


rng = np.random.default_rng(0)
m, b = rng.standard_normal((1000, 500), "float32"), rng.standard_normal(500, "float32")
a = m.T @ m
x, steps = conjugate_gradients(clb.asarray(a), clb.asarray(b))
print(f"{steps} steps; solved:", np.linalg.norm(a @ x.get() - b) < 1e-4 * np.linalg.norm(b))
