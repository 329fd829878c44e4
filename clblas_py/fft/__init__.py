"""Fourier, cosine and sine transforms as in `scipy.fft`, for NumPy arrays and Arrays.

The module is also a back end: `with scipy.fft.set_backend(clblas_py.fft): ...`.
"""

from clblas_py.fft import backend as _backend
from clblas_py.fft.convolution import convolve
from clblas_py.fft.cosine import dct, dctn, dst, dstn, idct, idctn, idst, idstn
from clblas_py.fft.frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from clblas_py.fft.planning import describe, next_fast_len
from clblas_py.fft.transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    hfft2,
    hfftn,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    ihfft2,
    ihfftn,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__ua_domain__ = "numpy.scipy.fft"
__ua_function__ = _backend.dispatch

__all__ = [
    "convolve",
    "dct",
    "dctn",
    "describe",
    "dst",
    "dstn",
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfft2",
    "hfftn",
    "idct",
    "idctn",
    "idst",
    "idstn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "next_fast_len",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]


def __dir__() -> list[str]:
    return __all__
