"""What each line of a user's program costs. The runtime reports its events here."""

import collections
import contextlib
import linecache
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

Line = tuple[str, int]  # a file's name and a line's number

_LIBRARIES = (
    f"{Path(__file__).parents[1]}{Path('/')}",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *("<frozen ", "<generated"),
)
_HEADINGS = ("total ms", "device ms", "launches", "builds", "to host", "to device", "waits")


@dataclass
class Cost:
    """That of one line. The total time is that of its kernels, builds and copies."""

    seconds: float = 0
    device_seconds: float = 0
    launches: int = 0
    builds: int = 0
    downloads: int = 0
    downloaded_bytes: int = 0
    uploads: int = 0
    uploaded_bytes: int = 0
    waits: int = 0

    def cells(self) -> list[str]:
        copies = ((self.downloads, self.downloaded_bytes), (self.uploads, self.uploaded_bytes))
        return [
            *(f"{1e3 * seconds:.2f}" for seconds in (self.seconds, self.device_seconds)),
            *(f"{count:,}" for count in (self.launches, self.builds)),
            *(f"{count:,} ({nbytes:,} B)" if count else "0" for count, nbytes in copies),
            f"{self.waits:,}",
        ]


class Profile:
    """`lines` has the `Cost` of each file's name and line's number. `print` shows them."""

    def __init__(self) -> None:
        self.lines: dict[Line, Cost] = collections.defaultdict(Cost)
        self.waiting_line: Line | None = None  # While a tape is cut, the work is that line's.
        self._thread, self._lock = threading.get_ident(), threading.RLock()

    def line(self) -> Line:
        """The innermost that isn't a library's. A helper thread works for the profiled one."""
        for frame in (sys._getframe(), sys._current_frames().get(self._thread)):
            if found := _users_line(frame):
                return found
        return "a library", 0

    @contextlib.contextmanager
    def on_behalf_of(self, line: Line) -> Iterator[None]:
        self.waiting_line = line
        try:
            yield
        finally:
            self.waiting_line = None

    def add(self, **amounts: float) -> None:
        with self._lock:
            cost = vars(self.lines[self.waiting_line or self.line()])
            for name, amount in amounts.items():
                cost[name] += amount

    def __str__(self) -> str:
        costs = sorted(self.lines.items(), key=lambda item: -item[1].seconds)
        rows = [_HEADINGS, *(cost.cells() for _, cost in costs)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        places = [
            f"{Path(name).name}:{number}  {linecache.getline(name, number).strip()}"
            for (name, number), _ in costs
        ]
        cells = ("  ".join(map(str.rjust, row, widths)) for row in rows)
        return "\n".join(map("{}  {}".format, cells, ["line", *places]))

    __repr__ = __str__


active: Profile | None = None


def _users_line(frame: FrameType | None) -> Line | None:
    while frame and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def count(**amounts: float) -> None:
    if active:
        active.add(**amounts)


@contextlib.contextmanager
def timed(**amounts: float) -> Iterator[None]:
    start = time.perf_counter()
    yield
    count(seconds=time.perf_counter() - start, **amounts)


def time_launch(wait: Callable[[], None]) -> None:
    """Every launch is waited for, so the queue holds only this one."""
    start = time.perf_counter()
    wait()
    seconds = time.perf_counter() - start
    count(seconds=seconds, device_seconds=seconds, launches=1)
