"""Rendering the Jinja templates in `kernels/` to OpenCL C."""

import functools
import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clblas_py.runtime import dtypes
from clblas_py.runtime.memory.iterator import StridedIterator
from clblas_py.runtime.programs import structs

if TYPE_CHECKING:
    import jinja2

# A wheel has the templates inside the package, and a checkout has them beside it.
_PACKAGE = Path(__file__).parents[2]
_FOLDER = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"


@functools.cache
def environment() -> "jinja2.Environment":
    import jinja2  # it is slow to import, so it waits for the first kernel

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        c_type=dtypes.C_NAMES.__getitem__,
        literal=_literal,
        real=dtypes.real_of,
        truncated=dtypes.truncated,
        working=dtypes.working,
    )
    environment.globals.update(c_struct=structs.declaration, StridedIterator=StridedIterator)
    return environment


def _literal(value: float, dtype: dtypes.DType) -> str:
    """A constant of a real dtype. A bare 0.5 would be a double, which some devices lack."""
    number = np.float64 if dtype == np.float64 else np.float32
    with np.errstate(over="ignore"):
        rounded = number(value)
    if np.isfinite(rounded):
        magnitude = f"{abs(rounded)!s}{'f' if number is np.float32 else ''}"
    else:
        name = "NAN" if np.isnan(rounded) else "INFINITY"
        magnitude = name if number is np.float32 else f"((double){name})"
    return f"(-{magnitude})" if np.signbit(rounded) else magnitude  # `x-` before it stays a minus


@functools.cache
def digest() -> str:
    """A hash of all templates, which changes whenever a kernel may have."""
    paths = sorted(_FOLDER.rglob("*.j2"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


def render(template: str, **parameters: object) -> str:
    source = environment().get_template(f"{template}.cl.j2").render(parameters)
    return re.sub(r"\n{3,}", "\n\n", source)
