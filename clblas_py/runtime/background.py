"""Work for other threads."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any


def submit(threads: Executor, task: Callable[..., None], *arguments: Any) -> Future[None]:
    """Once Python has begun to exit its pools take no work, so the caller does it at once."""
    try:
        return threads.submit(task, *arguments)
    except RuntimeError:
        task(*arguments)
        done: Future[None] = Future()
        done.set_result(None)
        return done
