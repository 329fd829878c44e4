"""A compiled function's NumPy arguments, which are Arrays for the length of the call."""

import gc
import itertools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from clblas_py.core import overlap
from clblas_py.core.array import Array
from clblas_py.core.array_scalar import to_host
from clblas_py.core.call import Call
from clblas_py.core.host import repeats_elements
from clblas_py.core.trees import mapped, parts
from clblas_py.jit.compile.bytecode import global_names
from clblas_py.jit.compile.signature import Arguments
from clblas_py.ops import elementwise
from clblas_py.runtime.memory import host_addresses

_MOST_SEARCHED = 2000  # objects, nearest first


class HostArguments:
    """Any of them may be written to. Those that were are copied back when its block ends."""

    def __init__(self, call: Call, arguments: Arguments) -> None:
        self._call, self._arguments = call, arguments
        operands = [call.input(f"array {i}", x) for i, x in enumerate(arguments.arrays, 1)]
        for operand in operands:
            call.device.require_dtype(operand.dtype, call.name)
            host = operand.host
            if host is not None and host.flags.writeable and not repeats_elements(host):
                call.written(operand)
        call.place({operand: operand.dtype for operand in operands})
        self._shared = overlap.share_memory(call.name, operands)
        self.views = [self._shared.get(operand, operand.view) for operand in operands]
        for operand, view in zip(operands, self.views, strict=True):
            if operand.host is not None:
                view.is_writable &= operand.is_output
                view.storage.is_upload = True
        self._writes = [view.storage.writes for view in self.views]

    def __enter__(self) -> None:
        return

    def __exit__(self, *exception: object) -> None:
        for operand, view, writes in zip(
            self._call.operands, self.views, self._writes, strict=True
        ):
            view.storage.is_upload &= operand.host is None
            if operand.is_output and view.storage.writes != writes:
                if operand in self._shared:
                    elementwise.copy(view, operand.view)
                self._call.result(operand)

    def run(self, function: Callable[..., Any]) -> Any:
        """Run the body itself. If no array was an Array, those among the results become NumPy's."""
        arguments = self._arguments
        arrays = [
            x if isinstance(x, Array) else Array(view)
            for x, view in zip(arguments.arrays, self.views, strict=True)
        ]
        for view in self.views:
            if view.storage.address is not None:  # The body may use the NumPy array too.
                host_addresses.share(view.storage, holder=view.storage)
        passed = {id(ours): theirs for ours, theirs in zip(arrays, arguments.arrays, strict=True)}

        def outside(leaf: Any) -> Any:
            if id(leaf) in passed:
                return passed[id(leaf)]
            return to_host(leaf) if isinstance(leaf, Array) and not self._call.has_arrays else leaf

        args, kwargs = arguments.rebuilt(arrays)
        pairs = zip(
            parts((*arguments.tree[0], *arguments.tree[1].values())),
            parts((*args, *kwargs.values())),
            strict=True,
        )
        copies = [(a, b) for a, b in pairs if a is not b and isinstance(a, list | dict)]
        passed |= {id(copy): original for original, copy in copies}
        try:
            return mapped(outside, function(*args, **kwargs))
        finally:
            for original, copy in copies:  # The body may have changed its copy of a container.
                items = [
                    passed[id(x)] if id(x) in passed else mapped(outside, x)
                    for x in (copy.values() if isinstance(copy, dict) else copy)
                ]
                if isinstance(original, list):
                    original[:] = items
                else:
                    original.clear()
                    original.update(zip(copy, items, strict=True))


def reaches_otherwise(function: Callable[..., Any], arguments: Arguments) -> bool:
    """Whether the body can get at a NumPy argument's memory by another way than that argument.

    It would not see its own writes there, as those go to a copy on the device.
    """
    hosts = [each for each in arguments.arrays if isinstance(each, np.ndarray)]
    found = [function, *arguments.objects]
    seen = {*map(id, found)}
    for value in itertools.islice(found, _MOST_SEARCHED):
        inner: list[Any] = []
        if isinstance(value, np.ndarray):
            if any(np.may_share_memory(value, host) for host in hosts):
                return True
        elif isinstance(value, types.FunctionType):
            named = map(value.__globals__.get, global_names(value.__code__))
            is_library = value.__globals__.get("__name__", "").startswith(("clblas_py", "numpy"))
            inner = [] if is_library else [*named, value.__closure__, value.__defaults__]
        elif not isinstance(value, types.ModuleType | Array):
            inner = gc.get_referents(value)
        found += {id(x): x for x in inner if id(x) not in seen}.values()
        seen.update(map(id, inner))
    return False
