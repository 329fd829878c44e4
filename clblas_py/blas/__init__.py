"""BLAS for NumPy arrays and Arrays. Each routine has a generic name and its Netlib names.

A generic name follows its operands' dtype. A prefix converts the inputs: h to float16, s to
float32, d to float64, c to complex64 and z to complex128. Operands may have any strides.

A passed output is updated in place and returned. Any other result is an Array if an operand is
one, and otherwise NumPy's.

Shared parameters
-----------------
alpha : scalar or 0-d Array
    Multiplies the product. If it is zero, the factors have no effect even if they hold NaN.
beta : scalar or 0-d Array
    Multiplies the old contents of a passed output. If it is zero, they may hold anything.
trans, trans_a : {False, True, 0, 1, 2, "N", "T", "C"}
    op(a) is a for False, 0 or "N"; a.T for True, 1 or "T"; and conj(a).T for 2 or "C".
lower : bool
    Whether the lower triangle is used, or the upper. The other is neither read nor written.
diag : bool
    Whether the diagonal counts as ones. It may then hold anything.
side : {0, 1, "left", "right", "L", "R"}
    The side of `b` on which `a` stands. 0 is the left.
band : (k + 1, n) array_like
    The diagonal and k bands of one triangle of an n x n matrix. Element (i, j) is a[k + i - j, j],
    or a[i - j, j] if `lower`.
ap : (n * (n + 1) / 2,) array_like
    One triangle of an n x n matrix, packed column by column. Element (i, j) is ap[i + j * (j + 1)
    / 2], or ap[i + j * (2 * n - j - 1) / 2] if `lower`.
"""

from typing import TYPE_CHECKING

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
from clblas_py.blas.level2 import gbmv, gemv, hbmv, hemv, hpmv, sbmv, spmv, symv
from clblas_py.blas.level3 import gemm, hemm, her2k, herk, symm, syr2k, syrk
from clblas_py.blas.rotations import real_rot as _real_rot
from clblas_py.blas.rotations import rot, rotg, rotm, rotmg
from clblas_py.blas.triangular import tbmv, tbsv, tpmv, tpsv, trmm, trmv, trsm, trsv
from clblas_py.blas.typed import prefixed as _prefixed
from clblas_py.blas.updates import ger, gerc, her, her2, hpr, hpr2, spr, spr2, syr, syr2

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
ssymm, dsymm, csymm, zsymm = _prefixed(symm, "sdcz")
chemm, zhemm = _prefixed(hemm, "cz")
ssyrk, dsyrk, csyrk, zsyrk = _prefixed(syrk, "sdcz")
cherk, zherk = _prefixed(herk, "cz")
ssyr2k, dsyr2k, csyr2k, zsyr2k = _prefixed(syr2k, "sdcz")
cher2k, zher2k = _prefixed(her2k, "cz")
strmm, dtrmm, ctrmm, ztrmm = _prefixed(trmm, "sdcz")
strsm, dtrsm, ctrsm, ztrsm = _prefixed(trsm, "sdcz")

hgemv, sgemv, dgemv, cgemv, zgemv = _prefixed(gemv, "hsdcz")
sgbmv, dgbmv, cgbmv, zgbmv = _prefixed(gbmv, "sdcz")
ssymv, dsymv, csymv, zsymv = _prefixed(symv, "sdcz")
ssbmv, dsbmv, csbmv, zsbmv = _prefixed(sbmv, "sdcz")
sspmv, dspmv, cspmv, zspmv = _prefixed(spmv, "sdcz")
chemv, zhemv = _prefixed(hemv, "cz")
chbmv, zhbmv = _prefixed(hbmv, "cz")
chpmv, zhpmv = _prefixed(hpmv, "cz")
strmv, dtrmv, ctrmv, ztrmv = _prefixed(trmv, "sdcz")
stbmv, dtbmv, ctbmv, ztbmv = _prefixed(tbmv, "sdcz")
stpmv, dtpmv, ctpmv, ztpmv = _prefixed(tpmv, "sdcz")
strsv, dtrsv, ctrsv, ztrsv = _prefixed(trsv, "sdcz")
stbsv, dtbsv, ctbsv, ztbsv = _prefixed(tbsv, "sdcz")
stpsv, dtpsv, ctpsv, ztpsv = _prefixed(tpsv, "sdcz")
geru = ger
hger, sger, dger = _prefixed(ger, "hsd")
cgeru, zgeru = _prefixed(ger, "cz", "{}geru")
cgerc, zgerc = _prefixed(gerc, "cz")
ssyr, dsyr, csyr, zsyr = _prefixed(syr, "sdcz")
sspr, dspr, cspr, zspr = _prefixed(spr, "sdcz")
ssyr2, dsyr2, csyr2, zsyr2 = _prefixed(syr2, "sdcz")
sspr2, dspr2, cspr2, zspr2 = _prefixed(spr2, "sdcz")
cher, zher = _prefixed(her, "cz")
chpr, zhpr = _prefixed(hpr, "cz")
cher2, zher2 = _prefixed(her2, "cz")
chpr2, zhpr2 = _prefixed(hpr2, "cz")

if not TYPE_CHECKING:  # A type checker would take a computed list for an empty one.
    __all__ = sorted(name for name, each in globals().items() if callable(each) and name[0] != "_")

    def __dir__() -> list[str]:
        return __all__
