"""Checks of a driver that are too slow to repeat in every process."""

import contextlib
import hashlib
from collections.abc import Callable

from clblas_py.runtime.disk import cache_directory


def prove(claim: str, check: Callable[[], None]) -> None:
    """Run `check`, which raises if the claim is false, unless it has passed before.

    Only a pass is remembered, so a mended driver works at once. The record is an empty file named
    after the claim: it can't be half written.
    """
    record = cache_directory() / "proven" / hashlib.sha256(claim.encode()).hexdigest()
    with contextlib.suppress(OSError):
        if record.exists():
            return
    check()
    with contextlib.suppress(OSError):  # a read-only cache costs only time
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
