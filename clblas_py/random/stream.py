"""The state of a generator: a key on the host, and a counter on the device."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from clblas_py.core.array import Array
from clblas_py.core.missing import LEFT_OUT
from clblas_py.core.selection import current_device
from clblas_py.functions.composing import downloaded
from clblas_py.functions.creation import empty, full
from clblas_py.ops import philox
from clblas_py.runtime import dry_run
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType
from clblas_py.runtime.memory.layout import Shape

_BLOCKS_FOR_A_DEVICE = 1 << 56


class Stream:
    """With no device of its own, it draws on the current one.

    Each device then gets a stretch of the stream to itself, in the order of their first draws.
    """

    def __init__(self, key: np.uint64, device: Device | None, position: int = 0) -> None:
        self.lock, self._device = threading.RLock(), device
        self._start(key, position)

    def _start(self, key: np.uint64, position: int) -> None:
        self.key, self._position = key, position
        self._counters: dict[Device, Array] = {}
        if self._device is not None:
            self._add_counter(self._device)

    def _add_counter(self, device: Device) -> None:
        position = (self._position + len(self._counters) * _BLOCKS_FOR_A_DEVICE) % 2**64
        self._counters[device] = full((), np.uint64(position), device=device)

    def restart(self, key: np.uint64, position: int = 0) -> None:
        if dry_run.is_active():
            raise dry_run.NeedsData("it sets the state of a generator")
        with self.lock:
            self._start(key, position)

    @property
    def device(self) -> Device:
        return self._device or current_device()

    def counter(self) -> Array:
        """The place of the next block. A recording holds for as long as this is the same Array."""
        device = self.device
        with self.lock:
            if device not in self._counters:
                with dry_run.inside(None):
                    self._add_counter(device)
            return self._counters[device]

    def state(self) -> tuple[np.uint64, Array]:
        """The key, and a copy of the counter."""
        with self.lock:
            return self.key, self.counter().copy()

    def generate(
        self,
        distribution: philox.Distribution,
        shape: Shape,
        dtype: DType,
        integers: range = range(0),
    ) -> Array:
        result = empty(shape, dtype, device=self.device)
        with self.lock:
            philox.generate(distribution, self.key, self.counter()._view, result._view, integers)
        return result

    def sample(self, sampler: str, shape: Shape, dtype: DType, parameters: Sequence[Any]) -> Array:
        """The parameters are numbers and Arrays, and the sampler computes in `dtype`."""
        *dtypes, result_dtype = philox.sampler_dtypes(sampler, dtype)
        values = [
            x.astype(wanted, copy=False)._view if isinstance(x, Array) else x
            for x, wanted in zip(parameters, dtypes, strict=True)
        ]
        result = empty(shape, result_dtype, device=self.device)
        with self.lock:
            philox.sample(sampler, dtype, self.key, self.counter()._view, values, result._view)
        return result


def restored(key: np.uint64, counter: Array) -> Stream:
    """A stream of its own that goes on from a `state`."""
    return Stream(key, counter.device, counter.item())


def seed_sequence(seed: Any) -> "np.random.SeedSequence":
    """NumPy's generators give their next numbers as the seed."""
    if seed is None and dry_run.is_active():
        raise dry_run.NeedsData("it makes a generator with no seed")
    if isinstance(seed, np.random.BitGenerator):
        raise TypeError(f"the seed can't be a {type(seed).__name__}: {LEFT_OUT['BitGenerator']}")
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        seed = int.from_bytes(seed.bytes(16))
    if isinstance(seed, np.random.SeedSequence):
        return seed
    return np.random.SeedSequence(downloaded(seed))


def key_of(seeds: "np.random.SeedSequence") -> np.uint64:
    return np.uint64(seeds.generate_state(1, np.uint64)[0])
