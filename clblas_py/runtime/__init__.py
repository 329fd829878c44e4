"""Devices, memory, strided views, and the way from a template to a launched kernel."""

import os

# pyopencl's own cache on disk fails hard when it is read-only or damaged, and we keep our own.
os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
