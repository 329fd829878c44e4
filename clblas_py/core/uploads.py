"""The way of a composed function's operands to the device, which their annotations choose.

`Array`, `Array | None` and `Arrays` are uploaded. If no operand was an Array, the results are
copied back. A `Streamed` one stays on the host if memory runs out, so the body must pass it only
to routines, which take it in blocks. Of a `Viewed` one that is NumPy's, NumPy makes the view.
"""

import inspect
from collections.abc import Callable, Container, Sequence
from typing import Annotated, Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import to_host
from clblas_py.core.host import require_plain_data
from clblas_py.core.methods import package
from clblas_py.core.trees import mapped
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory.view import HostArray

Arrays = Sequence[Array]
Streamed = Annotated[Array | HostArray, "It is NumPy's if it doesn't fit the device."]
Viewed = Annotated[Array, "Writes to the result must reach it."]
_OPERAND_TYPES = (Array, Array | None, Arrays, Streamed, Viewed)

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
        values = [*given.values(), *(x for name in several for x in given.get(name, ()))]
        device = next((x.device for x in values if isinstance(x, Array)), None)

        def placed(name: str, value: Any, stays: Container[str]) -> Any:
            if isinstance(value, Array) or (value is None and kinds[name] == Array | None):
                return value
            is_own = name == first.name and routine in _CALL_A_METHOD and hasattr(value, routine)
            require_plain_data(routine, name, value, takes_labels=not is_own)
            return np.asarray(value) if name in stays else package.asarray(value, None, device)

        def run(stays: Container[str]) -> Any:
            bound.arguments = given | {x: placed(x, given[x], stays) for x in single if x in given}
            for name in given.keys() & several:
                bound.arguments[name] = tuple(placed(name, each, ()) for each in given[name])
            result = body(*bound.args, **bound.kwargs)
            return result if device else mapped(_downloaded, result)

        # With no Array, a compiled function is working on constants, so the call runs at once.
        with dry_run.inside(dry_run.current.get() if device else None):
            try:
                return run(())
            except MemoryError:
                if all(isinstance(given[name], Array) for name in streamed):
                    raise
            return run(streamed)

    return call


def _downloaded(value: Any) -> Any:
    return to_host(value) if isinstance(value, Array) else value
