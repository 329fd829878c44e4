"""Public functions, made from bodies whose first parameter is a `Call`."""

import functools
import inspect
import sys
from collections.abc import Callable, Container
from typing import Any, Concatenate, TypeVar, cast

from numpy.typing import ArrayLike

from clblas_py.core.call import Call, ScalarLike
from clblas_py.core.manual import documented, without_annotations
from clblas_py.core.replay import replayed
from clblas_py.core.result_types import Number, Reduced, Result, Routine, Signature
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.view import HostArray

Function = TypeVar("Function", bound=Callable[..., Any])

_OPERAND_TYPES = (ArrayLike, ArrayLike | None, ScalarLike)


def routine(body: Callable[Concatenate[Call, Signature], Any]) -> Routine[Signature, HostArray]:
    """Each call gets a new `Call`, unless it can be replayed.

    The docstring is completed as `manual` describes. The next three decorators differ from this
    one only in the static type of the result.
    """
    return composite(publish(body, body.__name__))


def scalar_routine(body: Callable[Concatenate[Call, Signature], Any]) -> Routine[Signature, Number]:
    """A `routine` that gives a NumPy scalar for NumPy operands."""
    return cast("Routine[Signature, Number]", routine(body))


def reducing_routine(
    body: Callable[Concatenate[Call, Signature], Any],
) -> Routine[Signature, Reduced]:
    """A `routine` that gives an array or a scalar for NumPy operands, as its axes decide."""
    return cast("Routine[Signature, Reduced]", routine(body))


def routine_as_annotated(
    body: Callable[Concatenate[Call, Signature], Result],
) -> Callable[Signature, Result]:
    """A `routine` whose result has the body's annotation, such as a tuple or `Out`."""
    return documented(publish(body, body.__name__))


def composite(function: Callable[Signature, Any]) -> Routine[Signature, HostArray]:
    """Give the help and the types of a `routine` to a function that takes no `Call`."""
    return cast("Routine[Signature, HostArray]", documented(function))


def with_dtype(generic: Function, name: str, dtype: DType) -> Function:
    """A routine under another name, which converts its inputs. It has `generic` and `dtype`."""
    typed = publish(inspect.unwrap(generic), name, dtype)
    if generic.__doc__:
        note = f"Works in {dtype}. Inputs are converted to it, and a passed output must have it."
        typed.__doc__ = generic.__doc__.replace("\n\n", f"\n\n{note}\n\n", 1)
    typed.__module__ = "clblas_py.blas"
    vars(typed).update(generic=generic, dtype=dtype)
    return cast("Function", typed)


def publish(body: Callable[..., Any], name: str, dtype: DType | None = None) -> Callable[..., Any]:
    signature, positional, operands = _parameters_of(body)
    usage = f"{name}({positional})"
    converts = body.__module__.startswith(("clblas_py.blas", "clblas_py.fft"))

    @functools.wraps(body)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            with Call(name, dtype, usage, converts) as call:
                return body(call, *args, **kwargs)
        except TypeError:
            try:  # Python's own complaint about the arguments would count the hidden one.
                signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{name}: {error}; the order is {usage}") from None
            raise

    public.__name__ = public.__qualname__ = name
    public.__dict__["__signature__"] = signature
    return replayed(public, operands)


@functools.cache  # A routine's prefixed names share its body.
def _parameters_of(body: Callable[..., Any]) -> tuple[inspect.Signature, str, Container[int]]:
    """The public signature, its positional names, and the positions of its operands."""
    parameters = list(inspect.signature(body).parameters.values())[1:]
    positional = ", ".join(each.name for each in parameters if each.kind <= each.VAR_POSITIONAL)
    signature = without_annotations(parameters)
    return signature, positional, _operand_positions(parameters)


def _operand_positions(parameters: list[inspect.Parameter]) -> Container[int]:
    if parameters[0].kind is inspect.Parameter.VAR_POSITIONAL:
        return range(sys.maxsize)
    return {i for i, each in enumerate(parameters) if each.annotation in _OPERAND_TYPES}
