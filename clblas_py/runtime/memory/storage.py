"""One allocation on a device, which any number of views share."""

import copy
import functools
from typing import Any

import pyopencl as cl

Buffer = cl.Buffer  # or a pool's, which acts like one


class Storage:
    """It holds `size` bytes. While the work that fills it waits on a tape, it has no buffer."""

    error: Exception = RuntimeError("the work that fills this Array has not been queued")
    is_visible = False  # Other code can reach it, so it is never read or written late.
    address: int | None = None  # This is where it starts in the host's memory, if it lies there.
    is_upload = False  # It stands for a NumPy array that was passed to a compiled function.
    writes = 0  # It grows once a write has been queued, or waits on a tape.
    _known: tuple[int, dict[str, Any]] | None = None

    def __init__(self, size: int, buffer: Buffer | None = None) -> None:
        self.size, self.is_waiting = size, buffer is None
        if buffer is not None:
            self.buffer = buffer

    @functools.cached_property
    def buffer(self) -> Buffer:
        """Python comes here only if the instance has no buffer."""
        raise copy.copy(self.error)

    def known(self) -> dict[str, Any]:
        """What has been found out about the contents, by name. A write empties it."""
        if self._known is None or self._known[0] != self.writes or self.is_visible:
            self._known = self.writes, {}
        return self._known[1]

    def fail(self, error: Exception) -> None:
        """Make every later use raise, because work that should have written to it can't run."""
        self.error = copy.copy(error)  # The copy has no traceback, which would hold memory.
        self.is_waiting = False
        vars(self).pop("buffer", None)
