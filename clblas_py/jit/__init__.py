"""Users' own kernels, written in Python or in OpenCL C."""
