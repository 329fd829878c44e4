"""Functions that are composed of others, and written for Arrays alone."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.manual import documented
from clblas_py.core.result_types import Composed, Result
from clblas_py.core.shapes import as_axes, as_integer
from clblas_py.functions.creation import asarray
from clblas_py.runtime import dry_run

Arrays = Sequence[Array]


def on_arrays(body: Callable[..., Result]) -> Composed[Result]:
    """Upload each argument that is annotated as an Array or `Arrays`, and complete the help.

    If none was an Array, the results are copied back.
    """
    signature = inspect.signature(body)
    single = [
        x.name for x in signature.parameters.values() if x.annotation in (Array, Array | None)
    ]
    optional = {x.name for x in signature.parameters.values() if x.annotation == Array | None}
    several = [x.name for x in signature.parameters.values() if x.annotation == Arrays]
    if (first := next(iter(signature.parameters.values()))).kind is first.VAR_POSITIONAL:
        single, several = single[1:], [first.name]
    takes_one = len(single) == 1 and not several and single[0] == first.name

    @functools.wraps(body)
    def public(*args: Any, **kwargs: Any) -> Any:
        if takes_one and args and type(args[0]) is Array:
            return body(*args, **kwargs)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{body.__name__}: {error}") from None
        given = bound.arguments
        given |= {name: tuple(given[name]) for name in several if name in given}
        values = [*given.values(), *(x for name in several for x in given.get(name, ()))]
        device = next((x.device for x in values if isinstance(x, Array)), None)

        def upload(value: Any) -> Any:
            return value if isinstance(value, Array) else asarray(value, None, device)

        passed = [x for x in single if x in given and (given[x] is not None or x not in optional)]

        # With no Array, a compiled function is working on constants, so the call runs at once.
        with dry_run.inside(dry_run.current.get() if device else None):
            given |= {name: upload(given[name]) for name in passed}
            given |= {name: tuple(map(upload, given[name])) for name in several if name in given}
            result = body(*bound.args, **bound.kwargs)
            return result if device else _downloaded(result)

    return cast("Composed[Result]", documented(public))


def _downloaded(result: Any) -> Any:
    if isinstance(result, tuple | list):
        return getattr(result, "_make", type(result))([*map(_downloaded, result)])
    return result.get()[... if result.ndim else ()] if isinstance(result, Array) else result


def into(routine: str, out: Any, result: Array) -> Array:
    """The result, or `out` once that has been given it."""
    if out is None:
        return result
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(
            f"{routine}: out must be a NumPy array or an Array, got {type(out).__name__}"
        )
    if out.shape != result.shape:
        raise ValueError(f"{routine}: out must have shape {result.shape}, got {out.shape}")
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"{routine}: can't cast {result.dtype} to out of {out.dtype}")
    out[...] = result if isinstance(out, Array) else result.get()
    return cast("Array", out)


def one_axis(routine: str, x: Array, axis: Any) -> int:
    return as_axes(routine, as_integer(routine, "axis", axis), x.ndim)[0]


def flat_or_along(routine: str, x: Array, axis: int | None) -> tuple[Array, int]:
    """The array and a counted axis; for None, its elements as a vector."""
    return (x.reshape(-1), 0) if axis is None else (x, one_axis(routine, x, axis))


def part(x: Array, axis: int, key: Any) -> Array:
    """`x` indexed along one axis."""
    return x[(*[slice(None)] * axis, key, ...)]
