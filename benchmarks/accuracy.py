"""Print the table of docs/accuracy.md: `python -m benchmarks.accuracy`."""

from collections.abc import Iterator

import numpy as np

import clblas_py as clb
from benchmarks import peers
from benchmarks.data import PAIRS, random, wide

SIZE = 4096
ROWS = slice(0, 128)


def inputs() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    a, b = random((SIZE, SIZE)), random((SIZE, SIZE), seed=1)
    yield "Gaussian", a, b
    yield "Positive", abs(a), abs(b)
    grades = np.logspace(-15, 15, SIZE, dtype=np.float32)
    yield "Graded rows and columns", a * grades[::-1, None], b * grades
    half = SIZE // 2
    near = -b[:half] + np.float32(1e-4) * b[half:]
    yield "Cancelling", np.tile(a[:, :half], 2), np.vstack([b[:half], near])
    for name, pair in PAIRS.items():
        yield name[0].upper() + name[1:], *pair(SIZE)


def main() -> None:
    cublas = peers.find("cuBLAS")
    for index, (name, a, b) in enumerate(inputs()):
        results = {
            title: clb.blas.gemm(1, a, b, precision=precision)[ROWS]
            for title, precision in (("Default", None), ('"plain"', "plain"), ('"tf32"', "tf32"))
        }
        if cublas:
            results["cuBLAS"] = cublas.get((cublas.put(a) @ cublas.put(b))[ROWS])
        exact, scale = wide(a[ROWS]) @ wide(b), abs(wide(a[ROWS])) @ abs(wide(b)) * 2**-24
        if index == 0:
            print(f"| Input | {' | '.join(results)} |\n|{'---|' * (len(results) + 1)}")
        errors = (
            f"{(abs(c - exact) / np.maximum(scale, 1e-300)).max():.1f}" for c in results.values()
        )
        print(f"| {name} | {' | '.join(errors)} |")


if __name__ == "__main__":
    main()
