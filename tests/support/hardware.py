"""Specs of devices that tests plan for without having them."""

from dataclasses import replace

from clblas_py.runtime.devices.specs import Specs

H100 = Specs("gpu", 132, 80 << 30, 20 << 30, 48 << 10, 1024, 16, fp64=True, nvidia_sm=90)
SMALL_GPU = replace(H100, compute_units=4, local_bytes=16 << 10, max_group_size=64, nvidia_sm=0)
