"""Public functions, made from bodies whose first parameter is a `Call`."""

import functools
import inspect
import sys
from collections.abc import Callable, Container
from typing import Any, Concatenate, ParamSpec

from numpy.typing import ArrayLike

from clblas_py.core.call import Call, ScalarLike
from clblas_py.core.replay import replayed
from clblas_py.runtime.dtypes import DType

Signature = ParamSpec("Signature")


def routine(body: Callable[Concatenate[Call, Signature], Any]) -> Callable[Signature, Any]:
    """Each call gets a new `Call`, unless it can be replayed."""
    return publish(body, body.__name__)


def with_dtype(
    generic: Callable[Signature, Any], name: str, dtype: DType
) -> Callable[Signature, Any]:
    """A routine under another name, which converts its inputs. It has `generic` and `dtype`."""
    typed = publish(inspect.unwrap(generic), name, dtype)
    typed.__doc__ = f"`{generic.__name__}` in {dtype}. {generic.__doc__}"
    typed.__module__ = "clblas_py.blas"
    vars(typed).update(generic=generic, dtype=dtype)
    return typed


def publish(body: Callable[..., Any], name: str, dtype: DType | None = None) -> Callable[..., Any]:
    parameters = list(inspect.signature(body).parameters.values())[1:]
    signature = inspect.Signature(parameters)
    positional = [each.name for each in parameters if each.kind <= each.VAR_POSITIONAL]
    usage = f"{name}({', '.join(positional)})"

    @functools.wraps(body)
    def public(*args: Any, **kwargs: Any) -> Any:
        try:
            with Call(name, dtype, usage) as call:
                return body(call, *args, **kwargs)
        except TypeError:
            try:  # Python's own complaint about the arguments would count the hidden one.
                signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{name}: {error}; the order is {usage}") from None
            raise

    public.__name__ = public.__qualname__ = name
    public.__dict__["__signature__"] = signature
    return replayed(public, _operand_positions(parameters))


def _operand_positions(parameters: list[inspect.Parameter]) -> Container[int]:
    if parameters[0].kind is inspect.Parameter.VAR_POSITIONAL:
        return range(sys.maxsize)
    operand_types = (ArrayLike, ArrayLike | None, ScalarLike)
    return {i for i, each in enumerate(parameters) if each.annotation in operand_types}
