"""Steps that a CPU's threads share within one launch: `common/relay.cl.j2`."""

import numpy as np

from clblas_py.ops import elementwise
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.memory import pool
from clblas_py.runtime.programs.arguments import Access, updates

_COUNTER_STEP = 32


def counters(device: Device, relays: int, shares: int) -> Access:
    """For each relay, one counter and another for each share. All are zero."""
    words = pool.empty(device, (relays * (shares + 1) * _COUNTER_STEP,), np.dtype(np.int32))
    elementwise.fill(words, 0)
    return updates(words.storage)
