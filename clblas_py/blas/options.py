"""The keywords that BLAS routines share."""

from collections.abc import Hashable
from typing import Literal

Trans = bool | int | str
Precision = Literal["plain", "tf32"] | None

_TRANS = {0: "N", 1: "T", 2: "C"} | {letter: letter.upper() for letter in "NTCntc"}


def parse_trans(routine: str, name: str, value: Trans) -> str:
    """One of "N", "T" and "C"."""
    if not isinstance(value, Hashable) or value not in _TRANS:
        raise ValueError(
            f"{routine}: {name} must be False, True, 0, 1, 2, 'N', 'T' or 'C', got {value!r}"
        )
    return _TRANS[value]


def check_precision(routine: str, value: Precision) -> None:
    if value is not None and str(value) not in ("plain", "tf32"):
        raise ValueError(f"{routine}: precision must be None, 'plain' or 'tf32', got {value!r}")
