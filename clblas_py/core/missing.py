"""What to say of a name that NumPy has and this package lacks."""

import difflib
import sys

_INSTEAD = {
    "add.accumulate": "cumsum",
    "add.at": "bincount with weights",
    "add.reduce": "sum",
    "append": "concatenate",
    "argwhere": "stack(nonzero(x), axis=1)",
    "average": "mean",
    "column_stack": "stack(arrays, axis=1)",
    "convolve": "fft.convolve",
    "correlate": "fft.convolve",
    "digitize": "searchsorted",
    "eig": "linalg.eigh if the matrix is symmetric or Hermitian",
    "eigvals": "linalg.eigvalsh if the matrix is symmetric or Hermitian",
    "identity": "eye",
    "inner": "tensordot or vecdot",
    "maximum.reduce": "max",
    "minimum.reduce": "min",
    "multi_dot": "matmul",
    "multiply.accumulate": "cumprod",
    "multiply.outer": "outer",
    "multiply.reduce": "prod",
    "put": "x[indices] = values",
    "solve_triangular": "linalg.solve_triangular",
}


def not_offered(name: str) -> str:
    near = difflib.get_close_matches(name, sys.modules["clblas_py"].__all__, 1, cutoff=0.8)
    ours = _INSTEAD.get(name) or next(iter(near), None)
    hint = f"try clblas_py's {ours}, or " if ours else ""
    return f"{name} is not offered for Arrays; {hint}copy the data to the host with get()"
