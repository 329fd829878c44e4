"""An Array's methods that copy it to the host, or that order a function's arguments anew."""

import pickle
from pathlib import Path
from typing import Any

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.methods import package


@documented
def compress(a: Array, /, condition: Any, axis: int | None = None, out: Any = None) -> Any:
    """The slices along an axis for which a condition holds.

    Parameters
    ----------
    condition : array_like of bools
        One for each slice. Any later slices are dropped.
    axis : <along_or_flat>
    """
    return package.compress(condition, a, axis, out)


@documented
def tobytes(a: Array, /, order: Any = "C") -> bytes:
    """Wait for the device, and copy the elements to the host.

    Parameters
    ----------
    order : {"C", "F", "A"}
        Whether the last axis or the first counts fastest. "A" is "F" for an Array in that order.

    Returns
    -------
    bytes
        The elements, with no header.
    """
    return a.get().tobytes(("F" if a.flags.fnc else "C") if order == "A" else order)


@documented
def tofile(a: Array, fid: Any, /, sep: str = "", format: str = "%s") -> None:
    """Wait for the device, and write the elements in C order.

    Parameters
    ----------
    fid : path or open file
        Where to write.
    sep : str
        What stands between elements as text. If it is empty, their bytes are written.
    format : str
        That of each element as text.
    """
    a.get().tofile(fid, sep, format)


@documented
def dumps(a: Array, /) -> bytes:
    """Wait for the device, and pickle the Array.

    Returns
    -------
    bytes
        What `pickle.loads` takes.
    """
    return pickle.dumps(a)


@documented
def dump(a: Array, /, file: Any) -> None:
    """Wait for the device, and pickle the Array.

    Parameters
    ----------
    file : path or open file
        Where to write.
    """
    data = dumps(a)
    (file.write if hasattr(file, "write") else Path(file).write_bytes)(data)
