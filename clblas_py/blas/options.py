"""The keywords that BLAS routines share."""

from collections.abc import Hashable

Trans = bool | int | str

_TRANS = {0: "N", 1: "T", 2: "C"} | {letter: letter.upper() for letter in "NTCntc"}


def parse_trans(routine: str, name: str, value: Trans) -> str:
    """One of "N", "T" and "C"."""
    if not isinstance(value, Hashable) or value not in _TRANS:
        raise ValueError(
            f"{routine}: {name} must be False, True, 0, 1, 2, 'N', 'T' or 'C', got {value!r}"
        )
    return _TRANS[value]
