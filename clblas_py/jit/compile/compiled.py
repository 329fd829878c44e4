"""The decorator, and a function's recordings."""

import functools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from clblas_py.core.array_scalar import ARRAY_TYPES
from clblas_py.core.call import Call
from clblas_py.core.manual import documented
from clblas_py.core.selection import current_device
from clblas_py.graph.recording import add_layout
from clblas_py.jit.compile.bytecode import Impure
from clblas_py.jit.compile.host_arguments import HostArguments, reaches_otherwise
from clblas_py.jit.compile.signature import Arguments
from clblas_py.jit.compile.tracing import Failed, Traced
from clblas_py.runtime import dry_run
from clblas_py.runtime.memory import pool
from clblas_py.runtime.memory.storage import Storage
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.program import forget_with_plans
from clblas_py.runtime.programs.variables import GuardFailed

Signature = ParamSpec("Signature")
Result = TypeVar("Result")

_MOST_RECORDINGS = 32  # of one function
_MOST_HELD_BYTES = 1 << 28  # by all of those but the latest
_CALLS_PER_RECORDING = 50  # After the first recordings, each new one must wait for so many calls.
_NOT_REPLAYED = object()

_functions: "weakref.WeakSet[Compiled[Any, Any]]" = weakref.WeakSet()


def _forget_all() -> None:
    for function in [*_functions]:
        function._recordings = []


forget_with_plans(_forget_all)
pool.give_way(_forget_all)


@documented
class Compiled(Generic[Signature, Result]):
    """A function that `compile` has wrapped."""

    def __init__(self, function: Callable[Signature, Result]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._is_enabled = os.environ.get("CLBLAS_PY_COMPILE") != "0"
        # The latest used comes first. The list is replaced, never changed, so it needs no lock.
        self._recordings: list[tuple[list[object], Traced]] = []
        self._refused: list[list[object]] = []  # The plain function is right for any key.
        self._lock = threading.RLock()
        self._calls = _MOST_RECORDINGS * _CALLS_PER_RECORDING  # that no recording has used up
        _functions.add(self)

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
        lines = (
            f"{number:3}  {line}" for number, line in enumerate(traced.recording.describe(), 1)
        )
        print("The call is replayed.", *lines, sep="\n")

    def _replay(self, arguments: Arguments, views: list[View], on_host: bool) -> Any:
        """The call's result, or `_NOT_REPLAYED` with nothing done."""
        key, storages, starts = [current_device(), *arguments.key], list[Storage](), list[int]()
        for view in views:
            add_layout(key, view, storages, starts)
        self._calls += 1
        tried: list[Traced] = []
        while traced := self._find(key, arguments, views, tried) or self._record(
            key, arguments, views, on_host, tried
        ):
            if traced.misses_overlap(arguments.arrays, views):
                break
            try:
                made = traced.replay(storages, starts, arguments.numbers)
            except GuardFailed:
                tried.append(traced)
            except MemoryError:  # The plain function frees its temporaries sooner.
                break
            else:
                return traced.deliver(arguments.arrays, made)
        return _NOT_REPLAYED

    def _find(
        self, key: list[object], arguments: Arguments, views: list[View], tried: list[Traced]
    ) -> Traced | None:
        recordings = self._recordings
        for place, (known, traced) in enumerate(recordings):
            if known == key and traced not in tried and traced.suits(arguments, views):
                if place:
                    self._recordings = [
                        recordings[place],
                        *recordings[:place],
                        *recordings[place + 1 :],
                    ]
                return traced
        return None

    def _record(
        self,
        key: list[object],
        arguments: Arguments,
        views: list[View],
        on_host: bool,
        tried: list[Traced],
    ) -> Traced | None:
        if self._calls < _CALLS_PER_RECORDING or key in self._refused:
            return None
        with self._lock:  # Another thread may be making the same recording.
            if traced := self._find(key, arguments, views, tried):
                return traced
            self._calls -= _CALLS_PER_RECORDING
            try:
                traced = Traced(self._function, arguments, views, on_host)
            except Impure:
                self._refused = [key, *self._refused[: _MOST_RECORDINGS - 1]]
                return None
            except Failed:
                return None
            kept, room = [(key, traced)], _MOST_HELD_BYTES
            for entry in self._recordings[: _MOST_RECORDINGS - 1]:
                room -= entry[1].held_bytes
                kept += [entry] * (room >= 0)
            self._recordings = kept
            return traced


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
