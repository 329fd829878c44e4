"""The reductions, as records. `ops/reduce.py` runs them."""

import functools
from dataclasses import dataclass, replace
from typing import Literal

from clblas_py.ops import ufuncs
from clblas_py.ops.elementwise import ARITHMETIC
from clblas_py.ops.linker import with_suffix
from clblas_py.runtime.dtypes import INT64, DType, real_of
from clblas_py.runtime.programs.templates import render

# All that the templates of the states define.
_NAMES = (
    *("state_t", "nothing", "single", "merge", "finish", "rank_t", "beats", "square", "scaled_t"),
    *("power_of_two", "scaled_one", "scaled_number", "scaled_product", "unscaled", *ARITHMETIC),
)
_MACROS = ("WORST", "LARGE", "SMALL", "GROW", "SHRINK", "BIAS", "FARTHEST", "PARTS", "ONE")


@dataclass(frozen=True, eq=False)
class Reduction:
    """`reduce/states/<state>.cl.j2` defines its state, how two merge, and how the last finishes."""

    name: str
    state: Literal["sum", "product", "extreme", "place", "norm", "variance", "nanmean", "fold"]
    term: str = "x"  # the C for what is summed or compared, from an element of each input
    finish: str = "total"  # the C for the result of a sum
    seeks_least: bool = False
    skips_nan: bool = False  # Otherwise NaN is the most extreme number.
    is_real: bool = False  # whether the term of a complex number is
    accumulates: bool = False  # whether it works in 64 bits for integers, and in the dtype of `out`
    is_inexact: bool = False  # whether integers count as floats
    needs_an_element: bool = False
    groups_per_unit: int = 64  # of a GPU

    def monoid(self, dtype: DType) -> ufuncs.Monoid:
        """A fold is named after its ufunc."""
        return ufuncs.monoid(self.name.removeprefix("fold_"), dtype)

    def result_dtype(self, dtype: DType) -> DType:
        if self.state == "place":
            return INT64
        return real_of(dtype) if self.is_real else dtype


@functools.cache
def definition(reduction: Reduction, dtype: DType) -> str:
    """The C of its state. Each name ends in the reduction's name and the dtype."""
    source = render("reduce/state", reduction=reduction, dtype=dtype, on_cpu=False)
    renamed = with_suffix(source, _NAMES, f"{reduction.name}_{dtype}")
    return renamed + "".join(f"#undef {macro}\n" for macro in _MACROS)


SUM = Reduction("sum", "sum", accumulates=True)
MEAN = replace(SUM, name="mean", finish="total / (real_t)count", is_inexact=True)
NANMEAN = Reduction("nanmean", "nanmean", is_inexact=True)  # of real numbers
DOT = Reduction("dot", "sum", "multiply(x, y)")
DOTC = Reduction("dotc", "sum", "multiply(conjugate(x), y)")
ASUM = Reduction("asum", "sum", "magnitude(x)", is_real=True)
PROD = Reduction("prod", "product", accumulates=True)
NRM2 = Reduction("nrm2", "norm", is_real=True, is_inexact=True)
# Merging two variances takes a division, so fewer partial results are quicker.
VARIANCE = Reduction("variance", "variance", is_inexact=True, groups_per_unit=8)
NANVARIANCE = replace(VARIANCE, name="nanvariance", skips_nan=True)

ANY = Reduction("any", "extreme")  # Like the next, it works in bool.
ALL = Reduction("all", "extreme", seeks_least=True)
MAX = Reduction("max", "extreme", needs_an_element=True)
MIN = replace(MAX, name="min", seeks_least=True)
FMIN = replace(MIN, name="fmin", skips_nan=True)
ARGMAX = replace(MAX, name="argmax", state="place")
ARGMIN = replace(MIN, name="argmin", state="place")
IAMAX = replace(ARGMAX, name="iamax", term="magnitude(x)", is_real=True)


@functools.cache
def of_ufunc(name: str, dtype: DType) -> Reduction:
    """That by an associative ufunc."""
    known = {"add": SUM, "multiply": PROD, "maximum": MAX, "minimum": MIN}
    known |= {"logical_or": ANY, "logical_and": ALL}
    if dtype.kind in "biu":
        known |= {"fmax": MAX, "fmin": MIN}
    return known.get(name) or fold(name)


@functools.cache
def fold(name: str) -> Reduction:
    """That by the C of an associative ufunc."""
    return Reduction(f"fold_{name}", "fold")
