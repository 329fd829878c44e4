"""The way from the outputs of a recording to the result of the function that was recorded."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.array_scalar import to_host
from clblas_py.core.trees import mapped, parts
from clblas_py.runtime.dry_run import Placeholder
from clblas_py.runtime.programs.variables import Variable

CONSTANT_TYPES = (type(None), int, float, complex, str, bytes, np.generic, np.dtype, type, range)

# Makes a call's result from the arrays that were passed and the recording's outputs.
Deliver = Callable[[Sequence[Any], list[Any]], Any]


def deliverer(
    result: Any, arrays: list[Array], outputs: list[Any], on_host: bool = False
) -> Deliver:
    """New Arrays and run-time numbers are added to `outputs`. A passed array is returned itself."""
    if isinstance(result, tuple | list | dict):
        keys = (key for part in parts(result) if isinstance(part, dict) for key in part)
        if not all(type(key) is not Variable and isinstance(key, CONSTANT_TYPES) for key in keys):
            raise TypeError("the keys of a result must be constants")
        tree = mapped(lambda leaf: deliverer(leaf, arrays, outputs, on_host), result, copies=True)
        if type(tree) is tuple and all(map(callable, tree)):  # The usual case is quicker this way.
            return lambda passed, made: tuple([leaf(passed, made) for leaf in tree])
        return lambda passed, made: mapped(lambda leaf: leaf(passed, made), tree, copies=True)
    index = len(outputs)
    if type(result) is Variable:
        outputs.append(result)
        return lambda passed, made: made[index]
    if found := [position for position, array in enumerate(arrays) if array is result]:
        return lambda passed, made: passed[found[0]]
    if isinstance(result, Array):
        outputs.append(result._view)  # One that is not new counts among what is captured.
        kind = type(result)
        if on_host:
            return lambda passed, made: to_host(kind(made[index]))
        if not isinstance(result._view.storage, Placeholder):
            return lambda passed, made: result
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
