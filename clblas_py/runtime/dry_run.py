"""A dry run notes a thread's work without doing it, on placeholders for memory."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from clblas_py.runtime.memory.storage import Storage


class Operation(NamedTuple):
    """Work on whole views that has yet to be planned, so that it may still be fused or dropped."""

    run: Callable[..., None]  # It takes the options, then the inputs, then the outputs.
    options: tuple[Any, ...]
    inputs: tuple[Any, ...]  # views and numbers
    outputs: tuple[Any, ...]
    reads_outputs: bool = False

    def __call__(self) -> None:
        run, tape = current.get(), self.outputs[0].device.tape
        if run is not None and run.defers:
            run.steps.append(self)
        elif run is not None or tape is None or not tape.interpret(self):
            self.run(*self.options, self.inputs, self.outputs)


class Check(NamedTuple):
    """A wait for a dense view, whose elements the host then examines. That may raise."""

    view: Any
    examine: Callable[[Any], None]
    fence: tuple[Storage, ...] = ()  # No write to these may be moved ahead of the check.


@dataclass(eq=False)
class DryRun:
    defers: bool = False  # whether it takes operations, uploads and checks, and not only launches
    steps: list[Any] = field(default_factory=list)


class Placeholder(Storage):
    """A storage of a dry run. Only an upload's has contents, which are a real view."""

    error = TypeError("this Array was made while work was recorded, so it has no values")

    def __init__(self, size: int, contents: Any = None) -> None:
        self.size, self.contents = size, contents


class NeedsData(TypeError):
    """A dry run came to a copy between the host and a device."""


current: ContextVar[DryRun | None] = ContextVar("dry_run", default=None)


def is_active() -> bool:
    return current.get() is not None


def require_real() -> None:
    if is_active():
        raise NeedsData("it needs a value from the device on the host")


@contextlib.contextmanager
def inside(run: DryRun | None) -> Iterator[None]:
    """With None, work is really done, even within a dry run."""
    token = current.set(run)
    try:
        yield
    finally:
        current.reset(token)
