"""Public functions, made from bodies whose first parameter is a `Call`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

from clblas_py.core.call import Call
from clblas_py.core.replay import replayed
from clblas_py.runtime.dtypes import DType

Signature = ParamSpec("Signature")

_replayed_bodies: set[Callable[..., Any]] = set()


def routine(body: Callable[Concatenate[Call, Signature], Any]) -> Callable[Signature, Any]:
    return _publish(body, body.__name__, None)


def replayed_routine(body: Callable[Concatenate[Call, Signature], Any]) -> Callable[Signature, Any]:
    """A routine whose planning is worth remembering. It returns one array."""
    _replayed_bodies.add(body)
    return routine(body)


def with_dtype(
    generic: Callable[Signature, Any], name: str, dtype: DType
) -> Callable[Signature, Any]:
    """A routine's twin under another name, which converts its inputs to `dtype`."""
    typed = _publish(inspect.unwrap(generic), name, dtype)
    typed.__doc__ = f"`{generic.__name__}` in {dtype}. {generic.__doc__}"
    typed.__module__ = "clblas_py.blas"
    return typed


def _publish(body: Callable[..., Any], name: str, dtype: DType | None) -> Callable[..., Any]:
    parameters = list(inspect.signature(body).parameters.values())[1:]
    signature = inspect.Signature(parameters)
    positional = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    usage = f"{name}({', '.join(positional)})"

    @functools.wraps(body)
    def public(*args: Any, **kwargs: Any) -> Any:
        call = Call(name, dtype, usage)
        try:
            return body(call, *args, **kwargs)
        except TypeError:
            try:  # Python's own complaint about the arguments would count the hidden one
                signature.bind(*args, **kwargs)
            except TypeError as error:
                raise TypeError(f"{name}: {error}; the order is {usage}") from None
            raise
        finally:
            call.close()

    public.__name__ = public.__qualname__ = name
    public.__dict__["__signature__"] = signature
    return replayed(public) if body in _replayed_bodies else public
