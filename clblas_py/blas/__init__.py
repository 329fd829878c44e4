"""BLAS for NumPy arrays and Arrays. Each routine has a generic name and its Netlib names."""

from clblas_py.blas.level1 import (
    asum,
    axpby,
    axpy,
    copy,
    dot,
    dotc,
    dsdot,
    iamax,
    nrm2,
    scal,
    sdsdot,
    swap,
)
from clblas_py.blas.level1 import real_scal as _real_scal
from clblas_py.blas.level3 import gemm
from clblas_py.blas.rotations import real_rot as _real_rot
from clblas_py.blas.rotations import rot, rotg, rotm, rotmg
from clblas_py.blas.typed import prefixed as _prefixed

haxpy, saxpy, daxpy, caxpy, zaxpy = _prefixed(axpy, "hsdcz")
hscal, sscal, dscal, cscal, zscal = _prefixed(scal, "hsdcz")
hcopy, scopy, dcopy, ccopy, zcopy = _prefixed(copy, "hsdcz")
hswap, sswap, dswap, cswap, zswap = _prefixed(swap, "hsdcz")
hdot, sdot, ddot = _prefixed(dot, "hsd")
cdotu, zdotu = _prefixed(dot, "cz", "{}dotu")
cdotc, zdotc = _prefixed(dotc, "cz")
hnrm2, snrm2, dnrm2 = _prefixed(nrm2, "hsd")
scnrm2, dznrm2 = *_prefixed(nrm2, "c", "scnrm2"), *_prefixed(nrm2, "z", "dznrm2")
hasum, sasum, dasum = _prefixed(asum, "hsd")
scasum, dzasum = *_prefixed(asum, "c", "scasum"), *_prefixed(asum, "z", "dzasum")
ihamax, isamax, idamax, icamax, izamax = _prefixed(iamax, "hsdcz", "i{}amax")
haxpby, saxpby, daxpby, caxpby, zaxpby = _prefixed(axpby, "hsdcz")
csscal, zdscal = *_prefixed(_real_scal, "c", "csscal"), *_prefixed(_real_scal, "z", "zdscal")
hrot, srot, drot = _prefixed(rot, "hsd")
csrot, zdrot = *_prefixed(_real_rot, "c", "csrot"), *_prefixed(_real_rot, "z", "zdrot")
srotg, drotg, crotg, zrotg = _prefixed(rotg, "sdcz")
hrotm, srotm, drotm = _prefixed(rotm, "hsd")
srotmg, drotmg = _prefixed(rotmg, "sd")
hgemm, sgemm, dgemm, cgemm, zgemm = _prefixed(gemm, "hsdcz")
