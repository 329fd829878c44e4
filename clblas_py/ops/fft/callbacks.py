"""Load and store callbacks, as in cuFFT and Reikna: the work that is fused into a pass.

A pass has a chain of each, listed from memory towards the butterflies. Each callback is a C
function that calls the one before it, as often and at whatever positions it likes. Those nearer
memory handle one element, and the others a vector with an element in each lane:

    number_t load(const args_t *args, cursor_t cursor)
    point_t load(const args_t *args, const cursor_t *cursors, long distance)
    void store(const args_t *args, cursor_t cursor, number_t x)
    void store(const args_t *args, const cursor_t *cursors, long distance, point_t x)

To add one, write a macro that defines the function, declare it here, and list it in `plan.py`.
Those of the cosine and sine transforms are declared and listed in `cosine.py`.
"""

import enum
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from clblas_py.ops.expressions import InlinedMap
from clblas_py.ops.fft import twiddles
from clblas_py.ops.linker import link
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import C_NAMES, DType
from clblas_py.runtime.memory.storage import Storage


class Level(enum.IntEnum):
    """A chain is sorted by this, and otherwise keeps the order in which it was listed."""

    STORED = 0  # It sees only elements that memory has, since padding and cropping come later.
    ELEMENT = 1
    VECTOR = 2


class Parameter(NamedTuple):
    """A parameter of the kernel, which callbacks read as `args->name`.

    A table is the same for every transform. An array has its own strides, which cursors follow in
    `at[NAME]`. The launch supplies the value by name, unless `make` computes it from the length.
    """

    name: str
    kind: Literal["scalar", "table", "array"]
    c_type: str = "number_t"
    make: Callable[[Device, DType, int], Storage] | None = None


@dataclass(frozen=True)
class Callback:
    template: str
    function: str  # the name of a macro in the template, and of the C function that it defines
    label: str = ""  # for a printed plan
    level: Level = Level.ELEMENT
    parameters: tuple[Parameter, ...] = ()
    takes_pairs: bool = False  # whether the callbacks before it count reals, not numbers
    # Only the last callback of a chain may set these, since they change how a schedule calls it.
    is_half_used: bool = False  # whether the later half of the positions is zero or unwanted
    needs_mirror: bool = False  # whether it takes a Hermitian pair of outputs in one call
    inlined: InlinedMap | None = None  # elementwise work that `compile` has fused into it


_load = functools.partial(Callback, "fft/load_callbacks")
_store = functools.partial(Callback, "fft/store_callbacks")
_CHIRP = (Parameter("chirp", "table"),)
_TWIDDLES = (Parameter("real_twiddles", "table", make=twiddles.real_twiddles),)
_SIGN = (Parameter("source_sign", "scalar", "real_t"),)
_SCALING = (Parameter("scale", "scalar", "real_t"), Parameter("target_sign", "scalar", "real_t"))
_POST = "real-to-complex post-processing"

LOAD_ELEMENT = _load("load_element", "", Level.STORED)
REAL_EDGES = _load("load_real_edges", "", Level.STORED)
ZERO_PAD = _load("load_zero_padded", "zero padding")
LOAD_REAL_PAIR = _load("load_real_pair", "pairs of reals", takes_pairs=True)
HERMITIAN_MIRROR = _load("load_hermitian", "Hermitian mirror")
PERIODIC = _load("load_periodic")
LOAD_LANES = _load("load_lanes", "", Level.VECTOR, _SIGN)
POST_PROCESS_ON_LOAD = _load("load_hermitian_pair", _POST, Level.VECTOR, _TWIDDLES)
PRE_PROCESS = replace(POST_PROCESS_ON_LOAD, label="complex-to-real pre-processing")
LOAD_CHIRP = _load("load_chirped", "chirp", Level.VECTOR, _CHIRP, is_half_used=True)

FILTER = _store("filtered", "filter", Level.VECTOR, (Parameter("filter", "array"),))

STORE_ELEMENT = _store("store_element", "", Level.STORED)
CROP = _store("store_cropped", "crop")
STORE_REAL_PAIR = _store("store_real_pair", "pairs of reals", takes_pairs=True)
REAL_DC = _store("store_real_dc")
STORE_LANES = _store("store_lanes", "", Level.VECTOR, _SCALING)
STORE_CHIRP = _store("store_chirped", "chirp", Level.VECTOR, _CHIRP, is_half_used=True)
FIRST_HALF = _store("store_first_half", "first half", Level.VECTOR, is_half_used=True)
STORE_HERMITIAN = _store("store_hermitian", "Hermitian mirror", Level.VECTOR)
POST_PROCESS = _store("store_hermitian_pair", _POST, Level.VECTOR, _TWIDDLES, needs_mirror=True)

Chain = Sequence[Callback]


def applying(inlined: InlinedMap) -> Callback:
    """A map named "input" takes the place of the source, and "output" precedes the store."""
    parameters = tuple(
        Parameter(name, "array" if role == "array" else "scalar", C_NAMES[dtype])
        for name, dtype, role in inlined.operands
        if role != "produced"
    )
    function = "load_fused" if inlined.name == "input" else "store_fused"
    return Callback("fft/fused_callbacks", function, "", Level.STORED, parameters, inlined=inlined)


@dataclass(frozen=True)
class Callbacks:
    """Those of one pass. A middle one maps the forward transform's outputs in their registers."""

    loads: tuple[Callback, ...]
    middle: tuple[Callback, ...]  # at most one
    stores: tuple[Callback, ...]

    @classmethod
    def around(cls, loads: Chain, middle: Chain, stores: Chain) -> "Callbacks":
        """Complete both chains with the access to memory and the step from elements to lanes."""

        def chain(*callbacks: Callback) -> tuple[Callback, ...]:
            return tuple(sorted(callbacks, key=lambda callback: callback.level))

        all_loads = chain(LOAD_ELEMENT, LOAD_LANES, *loads)
        return cls(all_loads, tuple(middle), chain(STORE_ELEMENT, STORE_LANES, *stores))

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        callbacks = self.loads + self.middle + self.stores
        return tuple(dict.fromkeys(p for callback in callbacks for p in callback.parameters))

    @property
    def inlined_maps(self) -> dict[str, InlinedMap]:
        return {
            each.inlined.name: each.inlined for each in self.loads + self.stores if each.inlined
        }

    @property
    def linked(self) -> str:
        """The C of the elementwise functions that the callbacks apply."""
        return link(each.function for each in self.inlined_maps.values())

    @property
    def arrays(self) -> list[str]:
        return [parameter.name for parameter in self.parameters if parameter.kind == "array"]

    @property
    def needs_mirror(self) -> bool:
        return self.stores[-1].needs_mirror

    def __str__(self) -> str:
        in_order = self.loads + self.middle + self.stores[::-1]
        return "".join(f", {callback.label}" for callback in in_order if callback.label)
