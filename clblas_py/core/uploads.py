"""The way of a composed function's operands to the device, which their annotations choose.

`Array`, `Array | None` and `Arrays` are uploaded. If no operand was an Array and one was NumPy's,
the results are copied back; so is a scalar that comes from lists alone.

- `ArrayOrNumber`: a number stays one, so that it takes the precision of the other operands.
- `Streamed`: it stays on the host if memory runs out, so the body must pass it only to routines,
  which take it in blocks.
- `Viewed`: of one that is NumPy's, NumPy makes the view.
- `Updated`: the body writes to it, so one that is NumPy's is copied back.
"""

import inspect
from collections.abc import Callable, Container, Sequence
from typing import Annotated, Any

import numpy as np

from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import ArrayScalar, to_host
from clblas_py.core.host import NUMBERS, is_python_data, require_plain_data
from clblas_py.core.methods import package
from clblas_py.core.trees import mapped
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory.view import HostArray

Arrays = Sequence[Array]
ArrayOrNumber = Annotated[Any, "It is an Array, a number, or None if that is its default."]
Streamed = Annotated[Array | HostArray, "It is NumPy's if it doesn't fit the device."]
Viewed = Annotated[Array, "Writes to the result must reach it."]
Updated = Annotated[Array, "It is written to."]
_OPERAND_TYPES = (Array, Array | None, Arrays, ArrayOrNumber, Streamed, Viewed, Updated)

# NumPy's functions that hand the work to their first argument's method, as pandas's have one.
_CALL_A_METHOD = {"argsort", "clip", "cumprod", "cumsum", "prod", "repeat", "round", "searchsorted"}
_CALL_A_METHOD |= {"squeeze", "std", "swapaxes", "take", "transpose", "var"}


def with_uploads(
    body: Callable[..., Any], signature: inspect.Signature, routine: str
) -> Callable[..., Any]:
    kinds = {name: each.annotation for name, each in signature.parameters.items()}
    first, *_ = signature.parameters.values()
    starred = [x.name for x in signature.parameters.values() if x.kind is x.VAR_POSITIONAL]
    operands = [name for name, kind in kinds.items() if kind in _OPERAND_TYPES]
    several = [name for name in operands if kinds[name] == Arrays or name in starred]
    single = [name for name in operands if name not in several]
    streamed = [name for name in single if kinds[name] == Streamed]
    if not operands:
        return body

    def placed(name: str, value: Any, device: Any, stays: Container[str]) -> Any:
        kind = kinds[name]
        if isinstance(value, Array) or (value is None and kind in (Array | None, ArrayOrNumber)):
            return value
        if kind == ArrayOrNumber and value.__class__ in NUMBERS:
            return value
        if kind == Updated and not (isinstance(value, np.ndarray) and value.flags.writeable):
            error = ValueError if isinstance(value, np.ndarray) else TypeError
            raise error(f"{routine}: {name} must be an Array or a NumPy array that is writable")
        if kind == Viewed and device and first_array(value) is None and _has_no_numbers(value):
            return np.asarray(value)  # Matplotlib broadcasts its options with the data.
        is_own = name == first.name and routine in _CALL_A_METHOD and hasattr(value, routine)
        require_plain_data(routine, name, value, takes_labels=not is_own)
        if name in stays and first_array(value) is None:
            return np.asarray(value)
        return package.asarray(value, None, device=device)

    def call(*args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], Array) and operands == single == [first.name]:
            return body(*args, **kwargs)
        bound = signature.bind(*args, **kwargs)
        viewed = args if several else args[:1]
        if first.annotation == Viewed and viewed and all(isinstance(x, np.ndarray) for x in viewed):
            bound.apply_defaults()
            module = np if hasattr(np, routine) else np.lib.stride_tricks
            return getattr(module, routine)(*bound.args, **bound.kwargs)
        given = bound.arguments
        given |= {name: tuple(given[name]) for name in several if name in given}
        device = getattr(first_array([*given.values()]), "device", None)

        def run(stays: Container[str]) -> Any:
            bound.arguments = now = given.copy()
            for name in filter(given.__contains__, single):
                now[name] = placed(name, given[name], device, stays)
            for name in filter(given.__contains__, several):
                now[name] = tuple(placed(name, each, device, ()) for each in given[name])
            result = body(*bound.args, **bound.kwargs)
            for name in single:
                if kinds[name] == Updated and now[name] is not given[name]:
                    given[name][...] = now[name].get()
            return result

        def run_within_memory() -> Any:
            try:
                return run(())
            except MemoryError:
                if all(isinstance(given[name], Array) for name in streamed):
                    raise
            return run(streamed)

        if device:
            return run_within_memory()
        data = [given[name] for name in (*operands, "out") if given.get(name) is not None]
        keeps_arrays = is_python_data(data)
        # With no Array, a compiled function is working on constants, so the call runs at once.
        is_recorded = dry_run.is_active()
        with dry_run.inside(None):
            copied = (ArrayScalar,) if keeps_arrays and not is_recorded else (Array, ArrayScalar)
            result = mapped(lambda x: to_host(x) if type(x) in copied else x, run_within_memory())
        return mapped(_uploaded, result) if keeps_arrays and is_recorded else result

    return call


def _has_no_numbers(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "OSU"


def _uploaded(value: Any) -> Any:
    return package.asarray(value) if isinstance(value, np.ndarray) else value
