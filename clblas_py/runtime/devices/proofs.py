"""Checks of a driver that are too slow to repeat in every process."""

import contextlib
import hashlib
from collections.abc import Callable

from clblas_py.runtime.disk import cache_directory, write_atomically
from clblas_py.runtime.errors import WrongResult


def prove(claim: str, check: Callable[[], None]) -> None:
    """Run `check`, which raises if the claim is false, unless its answer is on disk.

    A pass and a `WrongResult` are remembered. Any other failure may be mended, so it is not.
    The record is named after the claim. It is empty for a pass, and else holds the message.
    """
    record = cache_directory() / "proven" / hashlib.sha256(claim.encode()).hexdigest()
    try:
        complaint = record.read_bytes().decode(errors="replace")
    except OSError:
        try:
            check()
            complaint = ""
        except WrongResult as error:
            complaint = str(error)
        with contextlib.suppress(OSError):  # a read-only cache costs only time
            write_atomically(record, complaint.encode())
    if complaint:
        raise WrongResult(complaint)
