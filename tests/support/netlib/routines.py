"""The Fortran interface of each routine that Netlib's testers call."""

from collections.abc import Callable
from typing import NamedTuple


class Interface(NamedTuple):
    """Arguments are named as `shim.py` reads them. An array is followed by its inc or ld."""

    arguments: str
    shapes: Callable = lambda p: [(max(p.n, 0),)] * 2  # of the arrays, given the sizes and options
    keywords: tuple = ()  # what the library needs besides the options
    returns: str = "void"  # or int, real, double or number


def _op(trans, rows, columns):
    return (rows, columns) if trans == "N" else (columns, rows)


def _product_vectors(p):
    y_length, x_length = _op(p.trans, p.m, p.n)
    return [(x_length,), (y_length,)]


def _square(p):
    return p.n, p.n


def _band(p):
    return p.k + 1, p.n


def _packed(p):
    return (p.n * (p.n + 1) // 2,)


def _matrix_first(storage):
    return lambda p: [storage(p), (p.n,), (p.n,)]


def _matrix_last(storage, vectors):
    return lambda p: [(p.n,)] * vectors + [storage(p)]


def _sided(p):
    return [(p.m, p.m) if p.side == "L" else (p.n, p.n), (p.m, p.n), (p.m, p.n)]


def _rank_k(factors):
    return lambda p: [_op(p.trans, p.n, p.k)] * factors + [_square(p)]


_XY = "x inc y inc"
_MV = "x inc beta y inc"
_TRIANGLE = "lower trans diag n"

_FAMILIES = {
    "saxpy daxpy caxpy zaxpy": Interface(f"n alpha {_XY}"),
    "scopy dcopy ccopy zcopy sswap dswap cswap zswap": Interface(f"n {_XY}"),
    "sscal dscal cscal zscal": Interface("n alpha x inc"),
    "csscal zdscal": Interface("n real x inc"),
    "sdot ddot cdotu zdotu cdotc zdotc": Interface(f"n {_XY}", returns="number"),
    "sdsdot": Interface(f"n real {_XY}", returns="real"),
    "dsdot": Interface(f"n {_XY}", returns="double"),
    "snrm2 dnrm2 scnrm2 dznrm2 sasum dasum scasum dzasum": Interface("n x inc", returns="real"),
    "isamax idamax icamax izamax": Interface("n x inc", returns="int"),
    "srot drot": Interface(f"n {_XY} real real"),
    "srotm drotm": Interface(f"n {_XY} param", lambda p: [(p.n,), (p.n,), (5,)]),
    "srotg drotg": Interface("cell cell cell cell", lambda p: [()] * 4),
    "srotmg drotmg": Interface("cell cell cell cell param", lambda p: [()] * 4 + [(5,)]),
    "sgemv dgemv cgemv zgemv": Interface(
        f"trans m n alpha a ld {_MV}", lambda p: [(p.m, p.n), *_product_vectors(p)]
    ),
    "sgbmv dgbmv cgbmv zgbmv": Interface(
        f"trans m n kl ku alpha a ld {_MV}",
        lambda p: [(p.kl + p.ku + 1, p.n), *_product_vectors(p)],
        ("m", "kl", "ku"),
    ),
    "ssymv dsymv chemv zhemv": Interface(f"lower n alpha a ld {_MV}", _matrix_first(_square)),
    "ssbmv dsbmv chbmv zhbmv": Interface(f"lower n k alpha a ld {_MV}", _matrix_first(_band)),
    "sspmv dspmv chpmv zhpmv": Interface(f"lower n alpha ap {_MV}", _matrix_first(_packed)),
    "strmv dtrmv ctrmv ztrmv strsv dtrsv ctrsv ztrsv": Interface(
        f"{_TRIANGLE} a ld x inc", _matrix_first(_square), ("overwrite_x",)
    ),
    "stbmv dtbmv ctbmv ztbmv stbsv dtbsv ctbsv ztbsv": Interface(
        f"{_TRIANGLE} k a ld x inc", _matrix_first(_band), ("overwrite_x",)
    ),
    "stpmv dtpmv ctpmv ztpmv stpsv dtpsv ctpsv ztpsv": Interface(
        f"{_TRIANGLE} ap x inc", _matrix_first(_packed), ("overwrite_x",)
    ),
    "sger dger cgeru zgeru cgerc zgerc": Interface(
        f"m n alpha {_XY} a ld", lambda p: [(p.m,), (p.n,), (p.m, p.n)]
    ),
    "ssyr dsyr cher zher": Interface("lower n real x inc a ld", _matrix_last(_square, 1)),
    "sspr dspr chpr zhpr": Interface("lower n real x inc ap", _matrix_last(_packed, 1)),
    "ssyr2 dsyr2 cher2 zher2": Interface(f"lower n alpha {_XY} a ld", _matrix_last(_square, 2)),
    "sspr2 dspr2 chpr2 zhpr2": Interface(f"lower n alpha {_XY} ap", _matrix_last(_packed, 2)),
    "sgemm dgemm cgemm zgemm": Interface(
        "trans_a trans_b m n k alpha a ld b ld beta c ld",
        lambda p: [_op(p.trans_a, p.m, p.k), _op(p.trans_b, p.k, p.n), (p.m, p.n)],
    ),
    "ssymm dsymm csymm zsymm chemm zhemm": Interface(
        "side lower m n alpha a ld b ld beta c ld", _sided
    ),
    "ssyrk dsyrk csyrk zsyrk": Interface("lower trans n k alpha a ld beta c ld", _rank_k(1)),
    "cherk zherk": Interface("lower trans n k real a ld real c ld", _rank_k(1)),
    "ssyr2k dsyr2k csyr2k zsyr2k": Interface(
        "lower trans n k alpha a ld b ld beta c ld", _rank_k(2)
    ),
    "cher2k zher2k": Interface("lower trans n k alpha a ld b ld real c ld", _rank_k(2)),
    "strmm dtrmm ctrmm ztrmm strsm dtrsm ctrsm ztrsm": Interface(
        "side lower trans_a diag m n alpha a ld b ld", _sided, ("overwrite_b",)
    ),
}

ROUTINES = {name: interface for names, interface in _FAMILIES.items() for name in names.split()}

# Where a name starts with the letter of its result, and not of its arrays.
_LETTERS = {"dsdot": "s", "scnrm2": "c", "scasum": "c", "dznrm2": "z", "dzasum": "z"}


def letter_of(name):
    """The precision of a routine's arrays."""
    return _LETTERS.get(name, name.removeprefix("i")[0])
