"""The way from the outputs of a recording to the result of the function that was recorded."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import to_host
from clblas_py.runtime.dry_run import Placeholder
from clblas_py.runtime.programs.variables import Variable

CONSTANT_TYPES = (type(None), int, float, complex, str, bytes, np.generic, np.dtype, type, range)

# Makes a call's result from the arrays that were passed and the recording's outputs.
Deliver = Callable[[Sequence[Any], list[Any]], Any]


def deliverer(
    result: Any, arrays: list[Array], outputs: list[Any], on_host: bool = False
) -> Deliver:
    """New Arrays and run-time numbers are added to `outputs`. A passed array is returned itself."""
    if isinstance(result, dict):
        keys, blank = [*result], copy.copy(result)
        if not all(type(key) is not Variable and isinstance(key, CONSTANT_TYPES) for key in keys):
            raise TypeError("the keys of a result must be constants")
        values = deliverer([*result.values()], arrays, outputs, on_host)
        blank.clear()

        def filled(passed: Sequence[Any], made: list[Any]) -> Any:
            tree = copy.copy(blank)  # It keeps a subclass's own state.
            tree.update(dict(zip(keys, values(passed, made), strict=True)))
            return tree

        return filled
    if isinstance(result, tuple | list):
        parts = [deliverer(part, arrays, outputs, on_host) for part in result]
        make = getattr(result, "_make", type(result))
        return lambda passed, made: make([part(passed, made) for part in parts])
    index = len(outputs)
    if type(result) is Variable:
        outputs.append(result)
        return lambda passed, made: made[index]
    if found := [position for position, array in enumerate(arrays) if array is result]:
        return lambda passed, made: passed[found[0]]
    if (
        isinstance(result, Array)
        and not on_host
        and not isinstance(result._view.storage, Placeholder)
    ):
        outputs.append(result._view)  # It counts among what the recording captures.
        return lambda passed, made: result
    if isinstance(result, Array):
        outputs.append(result._view)
        kind = type(result)
        if on_host:
            return lambda passed, made: to_host(kind(made[index]))
        return lambda passed, made: kind(made[index])
    if isinstance(result, np.ndarray):
        constant = result.copy()
        return lambda passed, made: constant.copy()
    if not isinstance(result, CONSTANT_TYPES):
        raise TypeError(
            f"a result must be an Array, a number, or a tuple, list or dict of them, "
            f"got {type(result).__name__}"
        )
    return lambda passed, made: result
