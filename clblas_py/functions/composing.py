"""Functions that are composed of others, and written for Arrays alone."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import scalar_if_0d, to_host
from clblas_py.core.host import require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.replay import replayed
from clblas_py.core.result_types import Composed, Result
from clblas_py.core.shapes import as_axes, as_integer
from clblas_py.core.trees import mapped
from clblas_py.functions.creation import asarray
from clblas_py.runtime import dry_run
from clblas_py.runtime.errors import name_routine

Arrays = Sequence[Array]

# NumPy's functions that hand the work to their first argument's method, as pandas's have one.
_CALL_A_METHOD = {"argsort", "clip", "cumprod", "cumsum", "prod", "repeat", "round", "searchsorted"}
_CALL_A_METHOD |= {"squeeze", "std", "swapaxes", "take", "transpose", "var"}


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
    routine = body.__name__.lstrip("_")

    def with_uploads(args: Any, kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        given = bound.arguments
        given |= {name: tuple(given[name]) for name in several if name in given}
        values = [*given.values(), *(x for name in several for x in given.get(name, ()))]
        device = next((x.device for x in values if isinstance(x, Array)), None)

        def upload(name: str, value: Any) -> Any:
            if isinstance(value, Array):
                return value
            is_own = name == first.name and routine in _CALL_A_METHOD and hasattr(value, routine)
            require_plain_data(routine, name, value, takes_labels=not is_own)
            return asarray(value, None, device)

        passed = [x for x in single if x in given and (given[x] is not None or x not in optional)]

        # With no Array, a compiled function is working on constants, so the call runs at once.
        with dry_run.inside(dry_run.current.get() if device else None):
            for name in passed:
                given[name] = upload(name, given[name])
            for name in given.keys() & several:
                given[name] = tuple(upload(name, each) for each in given[name])
            result = body(*bound.args, **bound.kwargs)
            return result if device else _downloaded(result)

    @functools.wraps(body)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            if takes_one and args and isinstance(args[0], Array):
                return body(*args, **kwargs)
            return with_uploads(args, kwargs)
        except (TypeError, ValueError) as error:
            name_routine(routine, error)
            raise

    if body.__module__.startswith("clblas_py.functions"):  # A factorization's dry run is slow.
        public = replayed(public, operands=())  # type: ignore[assignment]
    return cast("Composed[Result]", documented(public))


def on_views(body: Callable[..., Result]) -> Composed[Result]:
    """As `on_arrays`, but NumPy makes the views of its own arrays, so that writes reach those."""
    for_arrays, signature, name = on_arrays(body), inspect.signature(body), body.__name__
    for_host = getattr(np, name, None) or getattr(np.lib.stride_tricks, name)
    takes_several = signature.parameters.keys() == {"arrays"}

    @functools.wraps(for_arrays)
    def public(*args: Any, **kwargs: Any) -> Any:
        if args and all(isinstance(x, np.ndarray) for x in (args if takes_several else args[:1])):
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            return for_host(*bound.args, **bound.kwargs)
        return for_arrays(*args, **kwargs)

    return cast("Composed[Result]", public)


def _downloaded(result: Any) -> Any:
    return mapped(lambda x: to_host(x) if isinstance(x, Array) else x, result)


def into(routine: str, out: Any, result: Array) -> Array:
    """A new result, or `out` once that has been given it. A list stands for a new array."""
    if out is None:
        return scalar_if_0d(result)
    if not isinstance(out, Array | np.ndarray | list | tuple):
        raise TypeError(
            f"{routine}: out must be a NumPy array or an Array, got {type(out).__name__}"
        )
    if np.shape(out) != result.shape:
        raise ValueError(f"{routine}: out must have shape {result.shape}, got {np.shape(out)}")
    if isinstance(out, list | tuple):
        return result
    require_plain_data(routine, "out", out)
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
