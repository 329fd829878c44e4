"""An Array's operators, and its methods that are functions of the package.

Those functions are built on the class, so each is looked up by its name when it is called.
"""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from clblas_py.core.host import is_sparse
from clblas_py.core.on_device import OnDevice

if TYPE_CHECKING:
    from clblas_py.core.array import Array

package: Any = sys.modules["clblas_py"]

_Binary = Callable[["Array", Any], "Array"]


OPERAND_TYPES = (OnDevice, int, float, complex, np.ndarray, np.number, np.bool_, list, tuple, range)


class Function:
    """A method that is the package's function of its name, or a function of another module."""

    def __init__(self, module: str = "", name: str = "") -> None:
        self._module, self._name = module, name

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = self._name or name

    def __get__(self, array: "Array | None", owner: type) -> Callable[..., "Array"]:
        module = getattr(package.functions, self._module) if self._module else package
        return getattr(module, self._name).__get__(array, owner)  # type: ignore[no-any-return]


def binary(name: str) -> tuple[_Binary, _Binary, _Binary]:
    """Any other type of operand gets its own turn, but a sparse array is refused."""

    function: Callable[..., Any]

    def first_call(*inputs: Any, **out: Any) -> Any:
        nonlocal function
        function = getattr(getattr(package, name), "operator", getattr(package, name))
        return function(*inputs, **out)

    function = first_call

    def forward(self: "Array", other: Any) -> Any:
        is_ours = isinstance(other, OPERAND_TYPES) or is_sparse(other)
        return function(self, other) if is_ours else NotImplemented

    def reflected(self: "Array", other: Any) -> Any:
        is_ours = isinstance(other, OPERAND_TYPES) or is_sparse(other)
        return function(other, self) if is_ours else NotImplemented

    def in_place(self: "Array", other: Any) -> Any:
        return function(self, other, out=self)

    return forward, reflected, in_place


def equality(name: str) -> _Binary:
    forward = binary(name)[0]

    def compare(self: "Array", other: Any) -> Any:
        if other is None or isinstance(other, str | bytes):  # No number equals those.
            answers = package.full_like(self, name == "not_equal", bool)
            return answers if answers.shape else answers[()]
        return forward(self, other)

    return compare


def unary(name: str) -> Callable[["Array"], "Array"]:
    return lambda self: getattr(package, name).operator(self)
