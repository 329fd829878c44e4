"""Room to recurse over deep syntax trees: a sum of n terms is n levels deep."""

import contextlib
import sys
import threading
from collections.abc import Iterator

# Python compiles trees of a few thousand levels, and the translator takes a few frames for each.
_EXTRA_FRAMES = 30_000
_lock = threading.RLock()  # the limit belongs to the whole process


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    with _lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _EXTRA_FRAMES)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
