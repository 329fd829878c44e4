"""A record of what one thread asks of its devices."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from clblas_py.runtime.view import Buffer


@dataclass
class Trace:
    launches: list[tuple[Any, int, tuple[Any, ...]]] = field(default_factory=list)  # as called
    allocations: list[tuple[Buffer, int]] = field(default_factory=list)  # with their bytes
    has_transfers: bool = False


active: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextlib.contextmanager
def tracing() -> Iterator[Trace]:
    """An outer trace doesn't see what an inner one records."""
    trace = Trace()
    token = active.set(trace)
    try:
        yield trace
    finally:
        active.reset(token)


def note_transfer() -> None:
    if (trace := active.get()) is not None:
        trace.has_transfers = True
