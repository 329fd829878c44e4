"""Ctrl-C, held back while other threads copy to or from the user's arrays.

Python raises KeyboardInterrupt between any two bytecodes. That can lose track of a copy that has
started, or leave a lock of a thread pool held for good.
"""

import contextlib
import contextvars
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_pending: list[Callable[[], object]] = []  # calls of the real handler


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """A block in which Ctrl-C takes effect only at `deliver`, or at the end."""
    handler = signal.getsignal(signal.SIGINT)
    if not is_main_thread() or not callable(handler) or getattr(handler, "func", None) is _hold:
        yield
        return
    _pending.clear()
    signal.signal(signal.SIGINT, functools.partial(_hold, handler))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deliver()


def _hold(handler: Callable[..., object], *arguments: object) -> None:
    _pending[:] = [functools.partial(handler, *arguments)]


def deliver() -> None:
    """Let a Ctrl-C that was held back take effect here."""
    if _pending and is_main_thread():
        _pending.pop()()


def isolated(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Run it in a copy of the context, so that Ctrl-C can't leave one of its settings in force."""

    @functools.wraps(function)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return contextvars.copy_context().run(function, *args, **kwargs)

    return call
