"""The arguments of a launch. Each pointer says whether the kernel reads or writes through it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs import structs
from clblas_py.runtime.programs.variables import pinned, sample


class Access(NamedTuple):
    """A view fills two parameters, a pointer and its offset. A storage fills only a pointer."""

    memory: View | Storage
    is_read: bool
    is_written: bool
    as_pointer: Callable[[View], Any] | None = None  # for a view, if the kernel takes no offset

    @property
    def storage(self) -> Storage:
        return self.memory.storage if isinstance(self.memory, View) else self.memory


LocalMemory = cl.LocalMemory  # the argument for a __local pointer, made from a size in bytes

# An `int` is passed as a `long`, `bytes` as they are, and None as a null pointer.
Argument = Access | structs.Struct | int | np.generic | bytes | LocalMemory | None


def reads(memory: View | Storage) -> Access:
    return Access(memory, True, False)


def writes(memory: View | Storage) -> Access:
    """The kernel doesn't use what the elements held before."""
    return Access(memory, False, True)


def updates(memory: View | Storage) -> Access:
    return Access(memory, True, True)


def lowered(arguments: Iterable[Argument]) -> list[Any]:
    """One value for each parameter, as pyopencl takes it."""
    values: list[Any] = []
    for argument in arguments:
        if not isinstance(argument, Access):
            values.append(
                structs.pack(argument) if isinstance(argument, tuple) else pinned(argument)
            )
        elif not isinstance(memory := argument.memory, View):
            values.append(memory.buffer)
        elif argument.as_pointer:
            values.append(argument.as_pointer(memory))
        else:
            values += (memory.storage.buffer, memory.offset)
    return values


def as_zeros(argument: Argument) -> list[Any]:
    """Zeros of the sizes of the parameters that it fills."""
    if isinstance(argument, Access):
        return [None, bytes(8)] if isinstance(argument.memory, View) else [None]
    value: Any = structs.pack(argument) if isinstance(argument, tuple) else sample(argument)
    return [
        None if value is None else bytes(8 if isinstance(value, int) else memoryview(value).nbytes)
    ]
