"""A dry run notes a thread's launches without running them, on placeholders for memory."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

launches: ContextVar[list[Any] | None] = ContextVar("launches", default=None)


class Placeholder:
    """Stands for a buffer of `size` bytes. It has no contents."""

    def __init__(self, size: int) -> None:
        self.size = size


class NeedsData(TypeError):
    """A dry run came to a copy between the host and a device."""


def is_active() -> bool:
    return launches.get() is not None


def refuse_transfer() -> None:
    if is_active():
        raise NeedsData("a copy to or from the host can't be recorded")


@contextlib.contextmanager
def collecting(into: list[Any] | None) -> Iterator[None]:
    """A dry run that appends to the list. With None, a real run inside of a dry one."""
    token = launches.set(into)
    try:
        yield
    finally:
        launches.reset(token)
