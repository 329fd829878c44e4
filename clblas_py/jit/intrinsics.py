"""What a kernel can ask of the device. These are translated, never called.

Shared parameters
-----------------
axis : {0, 1, 2}
    A dimension of the size that `over` was given. Neighbours along 0 run together.
"""

from typing import Any

from numpy.typing import DTypeLike

from clblas_py.core.manual import documented
from clblas_py.runtime.errors import KernelError


def _only_in_kernels(name: str) -> KernelError:
    return KernelError(f"{name} works only inside a function that is decorated with @kernel")


@documented
def global_id(axis: int = 0) -> int:
    """This work-item's index among all, in a `@kernel`.

    Returns
    -------
    int
        From 0 to `global_size(axis) - 1`.
    """
    raise _only_in_kernels("global_id")


@documented
def global_size(axis: int = 0) -> int:
    """How many work-items there are, in a `@kernel`.

    Returns
    -------
    int
        The size that `over` was given for that dimension.
    """
    raise _only_in_kernels("global_size")


@documented
def local_id(axis: int = 0) -> int:
    """This work-item's index in its group, in a `@kernel`. It is CUDA's `threadIdx`.

    Returns
    -------
    int
        From 0 to `local_size(axis) - 1`.
    """
    raise _only_in_kernels("local_id")


@documented
def local_size(axis: int = 0) -> int:
    """How many work-items a group has, in a `@kernel`. It is CUDA's `blockDim`.

    Returns
    -------
    int
        The extent of a group in that dimension.
    """
    raise _only_in_kernels("local_size")


@documented
def group_id(axis: int = 0) -> int:
    """The index of this work-item's group, in a `@kernel`. It is CUDA's `blockIdx`.

    Returns
    -------
    int
        From 0 to `num_groups(axis) - 1`.
    """
    raise _only_in_kernels("group_id")


@documented
def num_groups(axis: int = 0) -> int:
    """How many groups there are, in a `@kernel`. It is CUDA's `gridDim`.

    Returns
    -------
    int
        `global_size(axis) // local_size(axis)`.
    """
    raise _only_in_kernels("num_groups")


@documented
def local_array(shape: int | tuple[int, ...], dtype: DTypeLike) -> Any:
    """An array that the work-items of a group share, in a `@kernel`.

    Parameters
    ----------
    shape : int or tuple of ints
        Literals or captured integers. Each new shape is another build.
    dtype : dtype
        Such as "float32", or the `dtype` of an argument.

    Returns
    -------
    array
        Its values are arbitrary at first. Call `barrier` before reading what others wrote.
    """
    raise _only_in_kernels("local_array")


@documented
def barrier() -> None:
    """Wait for the rest of the group, and see what it wrote. All of the group must get here."""
    raise _only_in_kernels("barrier")


@documented
def atomic_add(array: Any, index: int | tuple[int, ...], value: float) -> Any:
    """Add to an element of an array, safely among the work-items of a `@kernel`.

    A sum of floats depends on the order of the work-items, so its last bits may vary between runs.

    Parameters
    ----------
    array : array
        Of integers or floats of 32 bits, or of 64 where the device has atomics for them.
    index : int or tuple of ints
        The element, with an index for each axis.
    value : int or float
        The amount to add.

    Returns
    -------
    int or float
        The element's value before this addition.
    """
    raise _only_in_kernels("atomic_add")


@documented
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
