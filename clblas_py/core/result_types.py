"""The static types of results: a passed output's, else Array if an operand is one, else NumPy's."""

from collections.abc import Sequence
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
    overload,
)

import numpy as np

from clblas_py.core.array import Array
from clblas_py.runtime.memory.view import HostArray

if TYPE_CHECKING:  # A list in an output's place leaves these unsolved, so they need a default.
    import typing_extensions

    Out = typing_extensions.TypeVar("Out", bound=Array | HostArray, default=Any)
    Out2 = typing_extensions.TypeVar("Out2", bound=Array | HostArray, default=Any)
    Result = typing_extensions.TypeVar("Result", default=Any)
else:
    Out, Out2, Result = TypeVar("Out"), TypeVar("Out2"), TypeVar("Result")

Updated: TypeAlias = Out | list[Any]  # an output that must be passed, for a result of type `Out`

# mypy gives a routine's result as Any if its signature has an Any outside an alias, as NumPy's
# `DTypeLike` has.
DTypeOption = np.dtype[Any] | type | str | None
Number = np.number[Any]
Reduced = HostArray | Any  # an array or a scalar

Signature = ParamSpec("Signature")
_Rest = ParamSpec("_Rest")
_OnHost = TypeVar("_OnHost", covariant=True)
_OnDevice = TypeVar("_OnDevice", covariant=True)
_Out = TypeVar("_Out", bound=Array | HostArray)
_A = TypeVar("_A")
_B = TypeVar("_B")
_C = TypeVar("_C")
_D = TypeVar("_D")


class Routine(Protocol[Signature, _OnHost]):
    """A function with one result, which is of type `_OnHost` for NumPy operands.

    The first three positional arguments count as inputs, and an input that is passed by keyword
    counts as NumPy's. The type of `self` keeps the other parameters checked.
    """

    __name__: str

    # An output that is passed by keyword. After three operands, `y` can only be an output.
    @overload
    def __call__(self, *args: Any, out: _Out, **kwargs: Any) -> _Out: ...
    @overload
    def __call__(self, *args: Any, c: _Out, **kwargs: Any) -> _Out: ...
    @overload
    def __call__(self, _1: Any, _2: Any, _3: Any, /, *args: Any, y: _Out, **kw: Any) -> _Out: ...

    # An output that is passed as the fifth or the fourth argument.
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self: "Routine[Concatenate[_A, _B, _C, _D, Any, _Rest], Any]",
        _1: _A, _2: _B, _3: _C, _4: _D, out: _Out, /, *args: _Rest.args, **kwargs: _Rest.kwargs,
    ) -> _Out: ...  # fmt: skip
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self: "Routine[Concatenate[_A, _B, _C, Any, _Rest], Any]",
        _1: _A, _2: _B, _3: _C, out: _Out, /, *args: _Rest.args, **kwargs: _Rest.kwargs,
    ) -> _Out: ...  # fmt: skip

    # An Array among the inputs.
    @overload
    def __call__(
        self: "Routine[Concatenate[_A, _Rest], Any]",
        x: Array, /, *args: _Rest.args, **kwargs: _Rest.kwargs,
    ) -> Array: ...  # fmt: skip
    @overload
    def __call__(
        self: "Routine[Concatenate[_A, _B, _Rest], Any]",
        _1: _A, x: Array, /, *args: _Rest.args, **kwargs: _Rest.kwargs,
    ) -> Array: ...  # fmt: skip
    @overload
    def __call__(
        self: "Routine[Concatenate[_A, _B, _C, _Rest], Any]",
        _1: _A, _2: _B, x: Array, /, *args: _Rest.args, **kwargs: _Rest.kwargs,
    ) -> Array: ...  # fmt: skip

    @overload
    def __call__(self, *args: Signature.args, **kwargs: Signature.kwargs) -> _OnHost: ...


class Composed(Protocol[_OnDevice]):
    """A function whose result is an `_OnDevice` if one of its first two operands is an Array."""

    __name__: str

    @overload
    def __call__(self, x: Array | Sequence[Array], /, *args: Any, **kwargs: Any) -> _OnDevice: ...
    @overload
    def __call__(self, _1: Any, x: Array, /, *args: Any, **kwargs: Any) -> _OnDevice: ...
    @overload
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
