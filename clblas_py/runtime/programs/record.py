"""A record of what one thread asks of its devices, from which the work can be repeated."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from clblas_py.runtime.memory.view import Buffer

_VALUES = (int, bytes, np.generic, type(None))


class Launch(NamedTuple):
    kernel: Any
    groups: int
    arguments: list[Any]  # with None for each numbered buffer
    places: list[tuple[int, int]]  # of those among the arguments, with their numbers


class Trace:
    """Buffers are numbered, first the given ones and then the new, so that none is kept alive."""

    def __init__(self, given: Sequence[Buffer]) -> None:
        self.launches: list[Launch] = []
        self.sizes = [0] * len(given)  # in bytes, of the new buffers
        self.has_transfers = False
        self.held: dict[int, int] = {}  # the bytes of each other buffer, which a launch keeps alive
        self._numbers = {id(buffer): number for number, buffer in enumerate(given)}

    def number_of(self, argument: object) -> int | None:
        return None if isinstance(argument, _VALUES) else self._numbers.get(id(argument))

    def note_allocation(self, buffer: Buffer, nbytes: int) -> None:
        self._numbers[id(buffer)] = len(self.sizes)
        self.sizes.append(nbytes)

    def note_launch(self, kernel: Any, groups: int, arguments: Sequence[Any]) -> None:
        numbers = list(map(self.number_of, arguments))
        kept = [value if n is None else None for value, n in zip(arguments, numbers, strict=True)]
        places = [(place, n) for place, n in enumerate(numbers) if n is not None]
        self.held |= {id(x): x.size for x in kept if not isinstance(x, _VALUES)}
        self.launches.append(Launch(kernel, groups, kept, places))


active: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextlib.contextmanager
def tracing(given: Sequence[Buffer] = ()) -> Iterator[Trace]:
    """An outer trace doesn't see what an inner one records."""
    trace = Trace(given)
    token = active.set(trace)
    try:
        yield trace
    finally:
        active.reset(token)


def note_transfer() -> None:
    if (trace := active.get()) is not None:
        trace.has_transfers = True
