"""`numpy.lib`. Its `stride_tricks` make views of Arrays, and the rest is NumPy's own."""

import types
from typing import Any

import numpy as np

from clblas_py.core.methods import package


class _StrideTricks(types.ModuleType):
    __all__ = ("as_strided", "sliding_window_view")

    def __getattr__(self, name: str) -> Any:
        return getattr(package if name in self.__all__ else np.lib.stride_tricks, name)


stride_tricks = _StrideTricks(f"{__name__}.stride_tricks")


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return package.emath if name == "scimath" else getattr(np.lib, name)
