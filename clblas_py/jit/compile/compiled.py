"""The decorator, and a function's recordings."""

import functools
import math
import os
import threading
from collections.abc import Callable
from typing import Any, Generic

from clblas_py.core.array_scalar import ARRAY_TYPES
from clblas_py.core.call import Call
from clblas_py.core.manual import documented
from clblas_py.core.replay import Histories, History
from clblas_py.core.result_types import Result, Signature
from clblas_py.core.selection import current_device
from clblas_py.graph import passes
from clblas_py.graph.recording import add_layout
from clblas_py.jit.compile.bytecode import Impure
from clblas_py.jit.compile.host_arguments import HostArguments, reaches_otherwise
from clblas_py.jit.compile.signature import Arguments
from clblas_py.jit.compile.tracing import Failed, Overlap, Traced
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View

_MOST_RECORDINGS = 32  # of one function
_MOST_HELD_BYTES = 1 << 28  # by all of those but the latest
_CALLS_PER_RECORDING = 50  # After the first recordings, each new one must wait for so many calls.
_NOT_REPLAYED = object()


@documented
class Compiled(Generic[Signature, Result]):
    """A function that `compile` has wrapped."""

    def __init__(self, function: Callable[Signature, Result]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._is_enabled = os.environ.get("CLBLAS_PY_COMPILE") != "0"
        self._histories = Histories(_MOST_RECORDINGS, _MOST_HELD_BYTES)
        self._lock = threading.RLock()
        self._calls = _MOST_RECORDINGS * _CALLS_PER_RECORDING  # that no recording has used up

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else _Method(self, instance)

    def __reduce__(self) -> Any:
        return self.__qualname__  # type: ignore[attr-defined]

    def __call__(self, *args: Signature.args, **kwargs: Signature.kwargs) -> Result:
        """Replay the function's recording for such arguments, or else run its body.

        Parameters
        ----------
        *args, **kwargs : any
            The function's own arguments.

        Returns
        -------
        any
            The function's own results.
        """
        if not self._is_enabled or dry_run.is_active():
            return self._function(*args, **kwargs)
        arguments = Arguments((args, kwargs))
        if {*map(type, arguments.arrays)} <= ARRAY_TYPES:
            result = self._replay(arguments, [array._view for array in arguments.arrays], False)
            return self._function(*args, **kwargs) if result is _NOT_REPLAYED else result
        with Call(getattr(self, "__name__", "compile")) as call:
            try:
                placed = HostArguments(call, arguments)
            except MemoryError:  # On NumPy's own arrays, the library's routines can stream.
                pass
            else:
                with placed:
                    result = self._replay(arguments, placed.views, not call.has_arrays)
                    if result is not _NOT_REPLAYED:
                        return result  # type: ignore[no-any-return]
                    if not reaches_otherwise(self._function, arguments):
                        return placed.run(self._function)  # type: ignore[no-any-return]
        return self._function(*args, **kwargs)

    def describe(self, *args: Any, **kwargs: Any) -> None:
        """Print whether a call is replayed: its launches if so, and else the line that is why.

        Nothing is run or changed.

        Parameters
        ----------
        *args, **kwargs : any
            The function's own arguments.
        """
        arguments = Arguments((args, kwargs))
        with Call("describe") as call:
            try:
                traced = Traced(
                    self._function, arguments, HostArguments(call, arguments).views, False
                )
            except (Impure, Failed) as reason:
                print(f"The body runs at each call. {reason}.")
                return
        launches = enumerate(traced.recording.launches, 1)
        lines = (f"{number:3}  {passes.summary(*launch)}" for number, launch in launches)
        print("The call is replayed.", *lines, sep="\n")

    def _replay(self, arguments: Arguments, views: list[View], on_host: bool) -> Any:
        """The call's result, or `_NOT_REPLAYED` with nothing done."""
        key = [current_device(), *arguments.key]
        storages: list[Storage] = []
        starts: list[int] = []
        for view in views:
            add_layout(key, view, storages, starts)
        self._calls += 1
        history, operands = self._histories.of(*key), (storages, starts, arguments.numbers)
        try:
            result = history.replay((arguments, views), *operands)
            if result is history and self._record(history, arguments, views, on_host):
                result = history.replay((arguments, views), *operands)
        except (MemoryError, Overlap):  # The plain function frees sooner, and minds any overlap.
            return _NOT_REPLAYED
        return _NOT_REPLAYED if result is history else result

    def _record(
        self, history: History, arguments: Arguments, views: list[View], on_host: bool
    ) -> bool:
        """Add a recording if one is due, and tell whether there is a new one."""
        known = history.recordings
        if self._calls < _CALLS_PER_RECORDING or history.misses == math.inf:
            return False
        with self._lock:
            if history.recordings is not known:  # Another thread has just made it.
                return True
            self._calls -= _CALLS_PER_RECORDING
            try:
                traced = Traced(self._function, arguments, views, on_host)
            except Impure:
                history.misses = math.inf
                return False
            except Failed:
                return False
            self._histories.add(history, traced)
            return True


class _Method(functools.partial[Any]):
    """A compiled method of an object."""

    def describe(self, *args: Any, **kwargs: Any) -> None:
        self.func.describe(*self.args, *args, **kwargs)  # type: ignore[attr-defined]


@documented
def compile(function: Callable[Signature, Result]) -> Compiled[Signature, Result]:
    """Skip a function's Python where that is provably the same as running it.

    Such a body is recorded once for each signature: the arguments' shapes, strides and dtypes,
    which of them share memory, and the values of integers, bools and strings. Floats and complex
    numbers are passed at run time. Any other body runs at each call.

    Parameters
    ----------
    function : callable
        Any function. NumPy arrays among its arguments are Arrays inside it.

    Returns
    -------
    callable
        The same function. Its `describe(*args)` tells whether a call is replayed, and if not, why.

    Examples
    --------
    >>> @clb.compile
    ... def relax(u, rate):
    ...     return u[1:-1] + rate * (u[:-2] - 2 * u[1:-1] + u[2:])
    >>> print(relax(clb.asarray([0, 0, 8, 0, 0], "float32"), 0.25))
    [2. 4. 2.]
    """
    if not callable(function):
        raise TypeError(f"compile: function must be callable, got {type(function).__name__}")
    return Compiled(function)
