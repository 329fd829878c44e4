"""Fourier transforms with the signatures of `scipy.fft`, for NumPy arrays and Arrays."""

from clblas_py.fft.transforms import fft, ifft

__all__ = ["fft", "ifft"]
