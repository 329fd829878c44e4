"""Cosine and sine transforms along the last axis of a view, as callbacks of an FFT.

Type  FFT of n reals                   Load                      Store
1     real, of 2(n - 1) or 2(n + 1)    even or odd extension     real or imaginary part
2     real, of n (Makhoul)             Makhoul's order           twiddle, halfcomplex
3     Hermitian, of n                  halfcomplex, twiddle      Makhoul's order
4     complex, of n / 2 if n is even   folded, twiddle           twiddle, folded
      complex, of n if n is odd        Makhoul's order, twiddle  twiddle, real part

A sine transform of type 2, 3 or 4 is the cosine transform with one side reversed, and every other
sign changed on the other side.
"""

import functools
import math
from typing import NamedTuple

from clblas_py.ops.fft import execute, twiddles
from clblas_py.ops.fft.callbacks import Callback, Level, Parameter
from clblas_py.ops.fft.execute import Adapter, Kind
from clblas_py.runtime.memory.view import View
from clblas_py.runtime.programs.arguments import Argument

_REALS = Parameter("reals", "scalar", "long")
_WEIGHT = Parameter("edge_weight", "scalar", "real_t")


def _element(function: str, *parameters: Parameter) -> Callback:
    return Callback("fft/cosine_callbacks", function, "", Level.STORED, (_REALS, *parameters))


_twiddled = functools.partial(Callback, "fft/cosine_callbacks", level=Level.VECTOR)

LOAD_PADDED = _element("load_padded_reals", Parameter("given_reals", "scalar", "long"))
LOAD_REVERSED, STORE_REVERSED = _element("load_reversed"), _element("store_reversed")
LOAD_ALTERNATING, STORE_ALTERNATING = _element("load_alternating"), _element("store_alternating")
LOAD_MAKHOUL, STORE_MAKHOUL = _element("load_makhoul"), _element("store_makhoul")
LOAD_HALFCOMPLEX, STORE_HALFCOMPLEX = _element("load_halfcomplex"), _element("store_halfcomplex")
LOAD_FOLDED, STORE_FOLDED = _element("load_folded"), _element("store_folded")
EVEN_EXTENSION = _element("load_even_extension", _WEIGHT)
WEIGHTED_EDGES = _element("store_weighted_edges", _WEIGHT)
ODD_EXTENSION, IMAGINARY_PART = _element("load_odd_extension"), _element("store_imaginary")
LOAD_TWIDDLED = _twiddled("load_twiddled", parameters=(Parameter("load_twiddles", "table"),))
STORE_TWIDDLED = _twiddled("store_twiddled", parameters=(Parameter("store_twiddles", "table"),))


class Variant(NamedTuple):
    """One of the eight transforms, as `scipy.fft.dct` and `dst` define them with no `norm`."""

    is_sine: bool
    type: int
    orthogonalize: bool

    def period(self, n: int) -> int:
        """The factor by which a transform and its unscaled inverse multiply n reals."""
        return 2 * n if self.type > 1 else 2 * (n + 1 if self.is_sine else n - 1)


class _Method(NamedTuple):
    """An FFT, and the callbacks around it. Each chain is listed from memory inwards."""

    kind: Kind
    length: int
    loads: tuple[Callback, ...]
    stores: tuple[Callback, ...]
    tables: dict[str, twiddles.Progression]
    scale: int = 1


def _method(variant: Variant, n: int) -> _Method:
    weight = math.sqrt(2) if variant.orthogonalize else 1
    if variant.type == 1:
        if variant.is_sine:
            return _Method("real", variant.period(n), (ODD_EXTENSION,), (IMAGINARY_PART,), {})
        stores = (WEIGHTED_EDGES,) * variant.orthogonalize
        return _Method("real", variant.period(n), (EVEN_EXTENSION,), stores, {})
    if variant.type == 2:
        tables = {"store_twiddles": twiddles.Progression(0, 1, 4 * n, 1 / weight)}
        return _Method("real", n, (LOAD_MAKHOUL,), (STORE_HALFCOMPLEX, STORE_TWIDDLED), tables, 2)
    if variant.type == 3:
        tables = {"load_twiddles": twiddles.Progression(0, 1, 4 * n, weight)}
        kind: Kind = "complex" if n % 2 else "hermitian"
        return _Method(kind, n, (LOAD_HALFCOMPLEX, LOAD_TWIDDLED), (STORE_MAKHOUL,), tables)
    if n % 2:
        tables = {
            "load_twiddles": twiddles.Progression(0, 1, 2 * n),
            "store_twiddles": twiddles.Progression(1, 2, 8 * n),
        }
        loads = (LOAD_ALTERNATING, LOAD_MAKHOUL, LOAD_TWIDDLED)
        return _Method("complex", n, loads, (STORE_TWIDDLED,), tables, 2)
    tables = dict.fromkeys(("load_twiddles", "store_twiddles"), twiddles.Progression(1, 8, 16 * n))
    stores = (STORE_FOLDED, STORE_TWIDDLED)
    return _Method("complex", n // 2, (LOAD_FOLDED, LOAD_TWIDDLED), stores, tables, 2)


def transform(variant: Variant, source: View, target: View, scale: float) -> None:
    """Transform the real source, padded to the extent of the real target. They may overlap."""
    n, given = target.shape[-1], source.shape[-1]
    kind, length, loads, stores, tables, factor = _method(variant, n)
    if variant.is_sine and variant.type == 2:
        loads, stores = (LOAD_ALTERNATING, *loads), (STORE_REVERSED, *stores)
    elif variant.is_sine and variant.type > 2:
        loads, stores = (LOAD_REVERSED, *loads), (STORE_ALTERNATING, *stores)
    if given < n:
        loads = (LOAD_PADDED, *loads)

    weight = target.dtype.type(math.sqrt(2) if variant.orthogonalize else 1)
    values: dict[str, Argument] = {"reals": n, "given_reals": given, "edge_weight": weight}
    # The callbacks look up positions up to the length of the complex FFT that does the work.
    count = (length if kind == "complex" or length % 2 else length // 2) + 1
    wanted = tuple((name, powers, count) for name, powers in tables.items())

    inputs = length // 2 + 1 if kind == "hermitian" else length
    outputs = min(length // 2 + 1, n) if kind == "real" else length
    start = 1 if IMAGINARY_PART in stores else 0  # An odd extension has no DC term.
    adapter = Adapter(loads, inputs, stores, outputs, tuple(values.items()), wanted)
    execute.transform(kind, source, target, length, False, factor * scale, start, adapter)
