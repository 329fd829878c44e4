"""The sparse array classes: their parts, and conversions among them."""

from typing import Any, ClassVar, Self

import numpy as np

from clblas_py.core.array import Array, first_array
from clblas_py.core.host import is_sparse
from clblas_py.core.manual import documented
from clblas_py.core.methods import package as xp
from clblas_py.core.selection import current_device
from clblas_py.functions.indexing import places_at
from clblas_py.ops import gather
from clblas_py.runtime.devices.device import Device
from clblas_py.runtime.dtypes import DType
from clblas_py.sparse import arguments, patterns
from clblas_py.sparse.patterns import Pattern, Shape, oriented, take


@documented
class Format:
    """A pattern, the axis that is the pattern's major one, and the entries."""

    format: ClassVar[str]
    ndim = 2
    _classes: ClassVar[dict[str, Any]] = {}  # by format
    _pattern: Pattern
    _axis: int
    _data: Array

    def __init_subclass__(cls) -> None:
        if "format" in vars(cls):
            cls._classes.setdefault(cls.format, cls)

    def __init__(self, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> None:
        shape = None if shape is None else arguments.as_shape(shape)
        made = self._parsed(arg1, shape, dtype, copy).asformat(self.format)
        if shape not in (None, made.shape):
            raise ValueError(f"shape is {shape}, but the matrix has shape {made.shape}")
        self._become(made)

    def _parsed(self, given: Any, shape: Shape | None, dtype: Any, copy: bool) -> Any:
        if is_sparse(given):
            arguments.as_shape(given.shape)
            given = given if given.format in self._classes else given.tocsr()
            if dtype is not None and np.dtype(dtype).kind in "fc":  # The device may lack its own.
                return self._classes[given.format](_parts(given), given.shape, dtype)
            given = self._classes[given.format](_parts(given), given.shape)
        if isinstance(given, Format):
            return given.astype(given.dtype if dtype is None else dtype, copy=copy)
        device = getattr(first_array(given if type(given) is tuple else [given]), "device", None)
        device = device or current_device()
        if not isinstance(given, tuple):
            dense = arguments.as_entries(given, dtype, device)
            found, (row, col) = arguments.as_shape(dense.shape), dense.nonzero()
            made = self._of(patterns.compress(found, row, col), 0, dense[row, col])
            made._pattern.is_canonical = True
            return made
        if not any(map(np.iterable, given)):
            return self._parsed(([], ([], [])), arguments.as_shape(given), dtype, copy)
        data = arguments.as_entries(given[0], dtype, device, copy)
        if len(given) == 2:
            return self._of(arguments.from_coordinates(data, given[1], shape), 0, data)
        if len(given) != 3 or self.format == "coo":
            raise ValueError(f"a tuple of {len(given)} doesn't describe a {type(self).__name__}")
        axis = int(self.format == "csc")
        pattern = arguments.from_compressed(data, given[1], given[2], shape, axis)
        return self._of(pattern, axis, data[: pattern.size])

    @classmethod
    def _of(cls, pattern: Pattern, axis: int, data: Array) -> Any:
        """An array of the format that these parts have."""
        made = object.__new__(cls._classes["coo" if pattern.indptr is None else _COMPRESSED[axis]])
        made._pattern, made._axis, made._data = pattern, axis, data
        return made

    def _with(self, data: Array) -> Self:
        return self._of(self._pattern, self._axis, data)

    def _become(self, other: "Format") -> None:
        self._pattern, self._axis, self._data = other._pattern, other._axis, other._data

    @property
    def _coordinates(self) -> tuple[Array, Array]:
        return oriented((self._pattern.major, self._pattern.minor), self._axis)

    def _along(self, axis: int) -> Any:
        """Compressed along an axis, with repeated entries as they are."""
        pattern, order = self._pattern.along(axis ^ self._axis)
        return self._of(pattern, axis, take(self._data, order))

    def _canonical(self, axis: int) -> Any:
        if self._pattern.is_canonical:
            made = self._along(axis)
            made._pattern.is_canonical = True
            return made
        shape, indices = oriented(self.shape, axis), oriented(self._coordinates, axis)
        pattern, data = patterns.assemble(shape, *indices, self._data)
        return self._of(pattern, axis, data)

    def _where(self, is_kept: Array) -> Self:
        pattern, data = patterns.filtered(self._pattern, self._data, is_kept)
        return self._of(pattern, self._axis, data)

    @property
    def data(self) -> Array:
        """The stored entries, as a vector that may be written to or replaced."""
        return self._data

    @data.setter
    def data(self, values: Any) -> None:
        data = arguments.as_entries(values, None, self.device)
        if data.shape != (self.nnz,):
            raise ValueError(f"data must have shape {(self.nnz,)}, got {data.shape}")
        self._data = data

    @property
    def shape(self) -> Shape:
        """The numbers of rows and of columns."""
        return oriented(self._pattern.shape, self._axis)

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of the entries."""
        return self._data.dtype

    @property
    def device(self) -> Device:
        """The `Device` whose memory holds the array."""
        return self._data.device

    @property
    def nnz(self) -> int:
        """The number of stored entries, with zeros and repeats."""
        return self._pattern.size

    size = nnz

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are sorted, and none repeats."""
        return self._pattern.is_canonical and not (self.format == "coo" and self._axis)

    @property
    def T(self) -> Any:
        """The transpose, which shares the entries. That of CSR is CSC."""
        return self._of(self._pattern, 1 - self._axis, self._data)

    def transpose(self, axes: Any = None, copy: bool = False) -> Any:
        """The transpose.

        Parameters
        ----------
        axes : None or (1, 0)
            The new order of the axes.
        """
        if axes is not None and tuple(axes) != (1, 0):
            raise ValueError(f"transpose: axes must be None or (1, 0), got {axes}")
        return self.T.copy() if copy else self.T

    def copy(self) -> Self:
        """A copy."""
        return self._with(self._data.copy())

    def astype(self, dtype: Any, casting: str = "unsafe", copy: bool = True) -> Self:
        """With entries of another dtype. Repeated ones are summed first.

        Parameters
        ----------
        casting : {"unsafe", "same_kind", "safe", "equiv", "no"}
            Which conversions are allowed.
        """
        if dtype == self.dtype:
            return self.copy() if copy else self
        summed = self._summed()
        converted = summed.data.astype(dtype, casting=casting)
        return summed._with(arguments.as_entries(converted, None, self.device))

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        """In a format. From COO, repeated entries are summed on the way.

        Parameters
        ----------
        format : {None, "csr", "csc", "coo"}
            None keeps the present one.
        """
        if format in (None, self.format):
            return self.copy() if copy else self
        if format == "coo":
            row, col = self._coordinates
            made = self._of(Pattern(self.shape, col, major=row), 0, self._data)
            return made.copy() if copy or self._axis else made
        if format not in _COMPRESSED:
            raise ValueError(f"format must be 'csr', 'csc' or 'coo', got {format!r}")
        axis = _COMPRESSED.index(format)
        return self._canonical(axis) if self.format == "coo" else self._along(axis)

    def tocsr(self, copy: bool = False) -> Any:
        """In compressed rows."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        """In compressed columns."""
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> Any:
        """In coordinates."""
        return self.asformat("coo", copy)

    def toarray(self, order: str | None = None) -> Array:
        """The dense matrix.

        Parameters
        ----------
        order : {None, "C", "F"}
            That of its axes in memory. None is "C".

        Returns
        -------
        Array
            On the same device.
        """
        summed = self._summed()
        dense = xp.zeros(self.shape, self.dtype, order or "C", device=self.device)
        if summed.nnz:
            target = dense.T if summed._axis else dense
            places = places_at(target, range(2), summed._pattern.keys())
            gather.scatter(summed.data._view, places._replace(are_distinct=True))
        return dense

    todense = toarray

    def get(self) -> Any:
        """A copy on the host.

        Returns
        -------
        scipy.sparse.sparray
            Of the same format.
        """
        import scipy.sparse  # It takes long, and few programs come here.

        return getattr(scipy.sparse, f"{self.format}_array")(_parts(self, Array.get), self.shape)

    def _summed(self) -> Any:
        """In canonical form, and in the same format."""
        if self.has_canonical_format:
            return self
        if self.format == "coo":
            return self._canonical(0).tocoo()
        return self._canonical(self._axis)

    def sum_duplicates(self) -> None:
        """Sort the entries, and replace those that repeat by their sum, in place."""
        self._become(self._summed())

    def sort_indices(self) -> None:
        """Sort the entries of each row of CSR, or each column of CSC, in place."""
        if self.format != "coo" and not self.has_canonical_format:
            self._become(self._along(1 - self._axis)._along(self._axis))

    def eliminate_zeros(self) -> None:
        """Drop the stored zeros, in place."""
        self._become(self._where(self._data != 0))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.dtype}, shape {self.shape}, {self.nnz} entries>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError(f"a {type(self).__name__} is not dense: call toarray(), or get() for SciPy")

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """By value, as an Array is."""
        return type(self), (_parts(self, Array.get), self.shape)


_COMPRESSED = ("csr", "csc")  # by axis


def _parts(a: Any, convert: Any = lambda x: x) -> tuple[Any, ...]:
    """The tuple from which ours or SciPy's class would make the array."""
    if a.format == "coo":
        return convert(a.data), (convert(a.row), convert(a.col))
    return convert(a.data), convert(a.indices), convert(a.indptr)
