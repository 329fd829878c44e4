"""The passing line that tells a user at a terminal or in a notebook why a call is slow."""

import contextlib
import shutil
import sys
import threading
from collections.abc import Iterator
from typing import TextIO

from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.programs import builder

_PATIENCE_SECONDS = 1.0


@contextlib.contextmanager
def while_building(device: Device) -> Iterator[None]:
    """Show the line once the block has taken a second, and erase it when the block ends."""
    stream = sys.stderr
    if builder.is_in_background() or not _is_watched(stream):
        yield
        return
    # A line that wraps can't be erased.
    width = shutil.get_terminal_size().columns - 1
    line, has_ended = f"clblas_py: building kernels for {device.name}..."[:width], threading.Event()

    def show() -> None:
        if not has_ended.wait(_PATIENCE_SECONDS):
            with contextlib.suppress(OSError, ValueError):  # The stream may have been closed.
                print(f"\r{line}", end="", file=stream, flush=True)
                has_ended.wait()
                print(f"\r{' ' * len(line)}\r", end="", file=stream, flush=True)

    thread = threading.Thread(target=show, name="clblas_py notice", daemon=True)
    try:
        with contextlib.suppress(RuntimeError):  # The process may have no more threads.
            thread.start()
        yield
    finally:
        has_ended.set()
        if thread.is_alive():
            thread.join()


def _is_watched(stream: TextIO | None) -> bool:
    try:
        return type(stream).__module__.startswith("ipykernel") or bool(stream and stream.isatty())
    except (AttributeError, ValueError):  # The stream is closed, or is only a part of a file.
        return False
