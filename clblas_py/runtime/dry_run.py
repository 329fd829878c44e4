"""A dry run notes a thread's work without doing it, on placeholders for memory."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Operation(NamedTuple):
    """Work on whole views that has yet to be planned, so that it may still be fused or dropped."""

    run: Callable[..., None]  # It takes the options, then the inputs, then the outputs.
    options: tuple[Any, ...]
    inputs: tuple[Any, ...]  # views and numbers
    outputs: tuple[Any, ...]
    reads_outputs: bool = False

    def __call__(self) -> None:
        if (run := current.get()) is not None and run.defers:
            run.steps.append(self)
        else:
            self.run(*self.options, self.inputs, self.outputs)


@dataclass(eq=False)
class DryRun:
    defers: bool = False  # whether it takes operations, uploads and checks, and not only launches
    steps: list[Any] = field(default_factory=list)
    checks: list[tuple[Any, Callable[[Any], None]]] = field(default_factory=list)
    token: object = field(default_factory=object)  # marks its placeholders


class Placeholder:
    """Stands for a buffer of `size` bytes. Only an upload's has contents: a real view."""

    is_host = False  # whether it stands for a NumPy array that was passed

    def __init__(self, size: int, run: DryRun, contents: Any = None) -> None:
        self.size, self.contents = size, contents
        self._token = run.token

    def require_from(self, run: DryRun | None) -> None:
        if run is None or self._token is not run.token:
            raise TypeError(
                "This Array was made inside a compiled function and kept outside it, so it has no "
                "values. Return it from the function, or write it into an Array that exists."
            )


class NeedsData(TypeError):
    """A dry run came to a copy between the host and a device."""


class NeedsView(NeedsData):
    """A dry run came to a view whose place is a number on the device."""


current: ContextVar[DryRun | None] = ContextVar("dry_run", default=None)


def is_active() -> bool:
    return current.get() is not None


def require_real(buffer: object) -> None:
    if is_active():
        raise NeedsData("a value on the device can't be read on the host while work is recorded")
    if isinstance(buffer, Placeholder):
        buffer.require_from(None)


@contextlib.contextmanager
def inside(run: DryRun | None) -> Iterator[None]:
    """With None, work is really done, even within a dry run."""
    token = current.set(run)
    try:
        yield
    finally:
        current.reset(token)
