"""Netlib's names, and `h` for float16. A prefix is a request to convert the inputs."""

from clblas_py.core.routine import Function, with_dtype
from clblas_py.runtime.dtypes import COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64, DType

_DTYPES: dict[str, DType] = {
    "h": FLOAT16,
    "s": FLOAT32,
    "d": FLOAT64,
    "c": COMPLEX64,
    "z": COMPLEX128,
}


def prefixed(generic: Function, letters: str, pattern: str | None = None) -> list[Function]:
    """A routine for each letter, named by putting the letter in `pattern`, or else in front."""
    pattern = pattern or "{}" + generic.__name__
    return [with_dtype(generic, pattern.format(letter), _DTYPES[letter]) for letter in letters]
