"""OpenCL C templates, installed as `clblas_py.kernels`."""
