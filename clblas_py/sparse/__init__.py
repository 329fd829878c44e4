"""Sparse matrices on a device, with the interface of `scipy.sparse`'s arrays.

Shared parameters
-----------------
dtype : dtype, optional
    That of the entries.
copy : bool
    Whether the entries are copied even where they could be shared.
format : {None, "csr", "csc", "coo"}
    That of the result. None is "csr".
A, B : sparse array or dense matrix
    Ours or SciPy's.
other : sparse array, array_like or number
    The second operand.
axis : {None, 0, 1}
    The axis to reduce, by default both.
k, offset : int
    The diagonal. Those above the main one are positive.

Returns
-------
sparse array
    On the same device.
"""

import typing as _typing

from clblas_py.sparse import linalg
from clblas_py.sparse.arrays import coo_array, csc_array, csr_array, sparray
from clblas_py.sparse.construction import (
    block_array,
    diags_array,
    eye_array,
    hstack,
    issparse,
    kron,
    kronsum,
    random_array,
    tril,
    triu,
    vstack,
)

_INSTEAD = {f"{x}_matrix": f"{x}_array" for x in ("coo", "csc", "csr")}
_INSTEAD |= {f"{x}_{y}": "coo_array" for x in ("bsr", "dok", "lil") for y in ("array", "matrix")}
_INSTEAD |= dict.fromkeys(("dia_array", "dia_matrix", "diags", "spdiags"), "diags_array")
_INSTEAD |= {"bmat": "block_array", "eye": "eye_array", "identity": "eye_array"}
_INSTEAD |= {"rand": "random_array", "random": "random_array"}

if not _typing.TYPE_CHECKING:  # A type checker would take a computed list for an empty one.
    __all__ = sorted(
        name
        for name, each in globals().items()
        if name == "linalg" or (name[0] != "_" and callable(each))
    )

    def __dir__() -> list[str]:
        return __all__

    def __getattr__(name: str) -> object:
        hint = f"; use {_INSTEAD[name]}" if name in _INSTEAD else ""
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}{hint}")
