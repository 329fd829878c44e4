"""LAPACK's worst test ratios for each routine, ours beside cuSOLVER's or NumPy's."""

import itertools
import math
from typing import Any

import numpy as np

from benchmarks import lapack_ratios, peers
from benchmarks.linalg import ON_TORCH, on_xp

GPU_SIZES, CPU_SIZES = (48, 300, 1000), (48, 300)
DTYPES = ("float32", "float64")
KINDS = {
    "cholesky": lapack_ratios.POSITIVE_DEFINITE,
    "solve": {
        name: make
        for name, make in lapack_ratios.GENERAL.items()
        if name not in lapack_ratios.SINGULAR
    },
    "qr": lapack_ratios.GENERAL,
    "eigh": lapack_ratios.HERMITIAN,
    "svd": lapack_ratios.GENERAL,
}


def _ratios(routine: str, name: str, operands: tuple[np.ndarray, ...]) -> lapack_ratios.Ratios:
    peer, call = peers.find(name), ON_TORCH[routine] if name == "cuSOLVER" else on_xp(routine)
    try:
        result = call(peer.module, *map(peer.put, operands))
    except Exception as error:
        if name == peers.OURS and not isinstance(error, np.linalg.LinAlgError):
            raise
        return {"residual": math.inf}
    parts = result if isinstance(result, tuple) else (result,)
    return getattr(lapack_ratios, routine)(*operands, *map(peer.get, parts))


def measure(routine: str, dtype: str, sizes: tuple[int, ...]) -> dict[str, Any]:
    """For each contender and ratio: the worst value, and the kind and size that gave it."""
    names = (peers.OURS, "cuSOLVER" if peers.find("cuSOLVER") else "NumPy")
    results: dict[str, dict[str, Any]] = {name: {} for name in names}
    for n, (kind, make) in itertools.product(sizes, KINDS[routine].items()):
        a = make(n, n, dtype, 0)
        operands = (a, lapack_ratios.right_hand_sides(a)) if routine == "solve" else (a,)
        for name, worst in results.items():
            for key, ratio in _ratios(routine, name, operands).items():
                worst[key] = max(worst.get(key, (0,)), (ratio, kind, n))
    return {"sizes": sizes, "results": results}
