"""Files and text: NumPy's own functions, and a copy to or from the device."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from clblas_py.core.array import Array
from clblas_py.core.selection import current_device
from clblas_py.core.trees import mapped
from clblas_py.functions.composing import downloaded
from clblas_py.functions.creation import asarray
from clblas_py.runtime.dtypes import C_NAMES, available

__all__ = [
    "array2string", "array_repr", "array_str", "base_repr", "binary_repr", "broadcast",
    "format_float_positional", "format_float_scientific", "frombuffer", "fromfile", "fromregex",
    "fromstring", "genfromtxt", "load", "loadtxt", "min_scalar_type", "save", "savetxt", "savez",
    "savez_compressed",
]  # fmt: skip


def _noted(wrapper: Callable[..., Any], function: Any, note: str) -> Callable[..., Any]:
    functools.update_wrapper(wrapper, function, updated=())
    wrapper.__doc__ = f"NumPy's own function. {note}\n\n{function.__doc__}"
    return wrapper


def on_host(function: Any) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = downloaded((args, kwargs))
        return function(*args, **kwargs)

    return _noted(call, function, "Arrays are copied to the host for it.")


def _reader(
    function: Any, *, parses: bool = False, is_read_only: bool = False
) -> Callable[..., Any]:
    """What `parses` text takes float32 for float64 on a device without that."""

    def call(*args: Any, like: Any = None, **kwargs: Any) -> Any:
        device = like.device if isinstance(like, Array) else current_device()
        result = function(*args, **kwargs)
        if type(result) is NpzFile:
            result.__class__ = _Archive
        result = mapped(lambda x: _uploaded(x, device, parses), result)
        if is_read_only:
            result.flags.writeable = False
        return result

    return _noted(call, function, "An array of numbers is then copied to the device.")


def _uploaded(value: Any, device: Any, parses: bool = False) -> Any:
    """Strings, records and mapped files stay NumPy's."""
    if type(value) is not np.ndarray or (dtype := value.dtype.newbyteorder("=")) not in C_NAMES:
        return value
    return asarray(value, available(dtype, device.specs.fp64) if parses else None, device=device)


class _Archive(NpzFile):
    def __getitem__(self, key: str) -> Any:
        return _uploaded(super().__getitem__(key), current_device())


save, savetxt, savez = map(on_host, (np.save, np.savetxt, np.savez))
savez_compressed, broadcast = on_host(np.savez_compressed), on_host(np.broadcast)
array2string, array_repr, array_str = map(on_host, (np.array2string, np.array_repr, np.array_str))
base_repr, binary_repr = on_host(np.base_repr), on_host(np.binary_repr)
format_float_positional = on_host(np.format_float_positional)
format_float_scientific = on_host(np.format_float_scientific)
min_scalar_type = on_host(np.min_scalar_type)

load, fromfile = _reader(np.load), _reader(np.fromfile)
loadtxt, genfromtxt = _reader(np.loadtxt, parses=True), _reader(np.genfromtxt, parses=True)
fromregex, fromstring = _reader(np.fromregex, parses=True), _reader(np.fromstring, parses=True)
frombuffer = _reader(np.frombuffer, is_read_only=True)  # A write could not reach the buffer.
