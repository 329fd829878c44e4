"""A matrix product whose groups share tiles in local memory. `a @ b` is far faster still."""

import numpy as np

import clblas_py as clb

TILE = 16


@clb.kernel
def tiled_product(a, b, c):
    """For sizes that are multiples of TILE."""
    a_tile = clb.local_array((TILE, TILE), a.dtype)
    b_tile = clb.local_array((TILE, TILE), b.dtype)
    x, y = clb.local_id(0), clb.local_id(1)
    column, row = clb.global_id(0), clb.global_id(1)
    total = 0
    for front in range(0, a.shape[1], TILE):
        a_tile[y, x] = a[row, front + x]
        b_tile[y, x] = b[front + y, column]
        clb.barrier()
        for k in range(TILE):
            total = clb.fma(a_tile[y, k], b_tile[k, x], total)
        clb.barrier()
    c[row, column] = total


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((64, 96), "float32"), rng.random((96, 32), "float32")
    c = np.empty((64, 32), "float32")
    tiled_product.over((32, 64), group=(TILE, TILE))(a, b, c)
    print("agrees with NumPy:", np.allclose(c, a @ b))
