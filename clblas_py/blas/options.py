"""The keywords and scalars that BLAS routines share."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

from clblas_py.core.call import Call, is_complex
from clblas_py.runtime.memory.view import View

Trans = bool | int | str
Side = int | str
Flag = bool | int

_Meaning = TypeVar("_Meaning")

_TRANS: dict[Any, str] = {0: "N", 1: "T", 2: "C", "n": "N", "t": "T", "c": "C"}
_IS_RIGHT = {0: False, "l": False, "left": False, 1: True, "r": True, "right": True}


def _parse(
    call: Call, name: str, value: Any, meanings: Mapping[Any, _Meaning], expected: str
) -> _Meaning:
    key = value.lower() if isinstance(value, str) else value
    if not isinstance(key, Hashable) or key not in meanings:
        raise ValueError(f"{call.name}: {name} must be {expected}, got {value!r}")
    return meanings[key]


def parse_trans(call: Call, name: str, value: Trans) -> str:
    """One of "N", "T" and "C"."""
    return _parse(call, name, value, _TRANS, "False, True, 0, 1, 2, 'N', 'T' or 'C'")


def is_right(call: Call, side: Side) -> bool:
    return _parse(call, "side", side, _IS_RIGHT, "0, 1, 'left', 'right', 'L' or 'R'")


def parse_flag(call: Call, name: str, value: Flag) -> bool:
    """Netlib's letters are refused: as a truth value, `lower="U"` would mean the opposite."""
    return _parse(call, name, value, {0: False, 1: True}, "False or True")


def real_scalar(call: Call, name: str, value: Any) -> Any:
    """Declare a scalar that stays real when the arrays are complex."""
    declared = call.scalar(name, value)
    if is_complex(declared):
        raise TypeError(f"{call.name}: {name} must be real, got a complex number")
    return declared


def is_read(beta: Any) -> bool:
    """Whether an output that a declared beta multiplies must be read."""
    return isinstance(beta, View) or bool(beta != 0)
