"""What a kernel can ask of the device. These are translated, never called."""

from typing import Any

from numpy.typing import DTypeLike

from clblas_py.runtime.errors import KernelError


def _only_in_kernels(name: str) -> KernelError:
    return KernelError(f"{name} works only inside a function that is decorated with @kernel")


def global_id(axis: int = 0) -> int:
    """This work-item's index among all."""
    raise _only_in_kernels("global_id")


def global_size(axis: int = 0) -> int:
    """How many work-items there are."""
    raise _only_in_kernels("global_size")


def local_id(axis: int = 0) -> int:
    """This work-item's index in its group."""
    raise _only_in_kernels("local_id")


def local_size(axis: int = 0) -> int:
    """How many work-items a group has."""
    raise _only_in_kernels("local_size")


def group_id(axis: int = 0) -> int:
    """The index of this work-item's group."""
    raise _only_in_kernels("group_id")


def num_groups(axis: int = 0) -> int:
    """How many groups there are."""
    raise _only_in_kernels("num_groups")


def local_array(shape: int | tuple[int, ...], dtype: DTypeLike) -> Any:
    """An array that a group shares. Its values are arbitrary at first."""
    raise _only_in_kernels("local_array")


def barrier() -> None:
    """Wait for the rest of the group, and see what it wrote. All of the group must get here."""
    raise _only_in_kernels("barrier")


def atomic_add(array: Any, index: int | tuple[int, ...], value: int) -> int:
    """Add to an element of an integer array, safely among work-items. Returns its old value."""
    raise _only_in_kernels("atomic_add")


def fma(a: float, b: float, c: float) -> float:
    """`a * b + c` with one rounding, in a `@kernel` or an `@elementwise` function.

    Written with operators, the product is rounded before the sum, as in Python.

    Parameters
    ----------
    a, b : float
        The factors. Integers are converted to floats; complex numbers are refused.
    c : float
        The addend.

    Returns
    -------
    float
        The exact result, rounded to the precision that the three promote to.
    """
    raise KernelError("fma works only inside a function decorated with @kernel or @elementwise")
