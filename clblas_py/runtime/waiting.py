"""Waiting for a device in a way that Ctrl-C can end, as a driver's own wait can't be."""

import os
import threading
import time

import pyopencl as cl

_SPIN_SECONDS = 1e-3  # the shortest sleep would double a short wait
_NAP_SHARE = 1 / 256  # of the time waited so far, which bounds the time lost
_LONGEST_NAP_SECONDS = 0.02

_give_way = getattr(os, "sched_yield", lambda: None)  # to the threads of a CPU device


def wait_for(event: cl.Event, queue: cl.CommandQueue) -> None:
    """The work goes on after an interrupt, so it must not be using the host's memory."""
    if threading.current_thread() is threading.main_thread():  # no other gets signals
        queue.flush()
        start = time.perf_counter()
        while event.command_execution_status > cl.command_execution_status.COMPLETE:
            waited = time.perf_counter() - start
            if waited < _SPIN_SECONDS:
                _give_way()
            else:
                time.sleep(min(waited * _NAP_SHARE, _LONGEST_NAP_SECONDS))
    event.wait()  # raises if the work failed
