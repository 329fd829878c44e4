"""Linear operators.

Shared parameters
-----------------
x : (n,) or (n, 1) array_like
    The vector.
X : (n, k) array_like
    The vectors, as columns.

Returns
-------
Array or ndarray
    With as many axes as the operand. It is an Array if that is one.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from clblas_py.core import promotion
from clblas_py.core.array import Array
from clblas_py.core.host import is_sparse
from clblas_py.core.manual import documented
from clblas_py.core.methods import package as xp
from clblas_py.sparse import products
from clblas_py.sparse.arguments import as_shape
from clblas_py.sparse.arrays import csr_array, sparray
from clblas_py.sparse.construction import issparse
from clblas_py.sparse.patterns import Shape

Function = Any  # It maps an Array to an Array. mypy takes no tuple for a `Callable`.


@documented
class LinearOperator:
    """A matrix that is known only by its products. Its functions get Arrays from the solvers.

    A subclass calls `super().__init__(dtype, shape)`, and defines `_matvec` or `_matmat`. It may
    define `_rmatvec`, `_rmatmat` or `_adjoint` too. Operators can be added, scaled and multiplied.

    Parameters
    ----------
    *args, **kwargs : any
        SciPy's `shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None`. Those that
        start with r multiply by the adjoint. Without a dtype, one product finds it.

    Examples
    --------
    >>> a = clb.sparse.linalg.LinearOperator((3, 3), lambda x: 2 * x, dtype="float32")
    >>> print(clb.sparse.linalg.cg(a, clb.asarray([2, 4, 6], "float32"))[0])
    [1. 2. 3.]
    """

    ndim = 2
    __array_ufunc__ = None  # NumPy's operators leave the work to ours.

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return super().__new__(_FromFunctions if cls is LinearOperator else cls)

    def __init__(self, dtype: Any, shape: Any) -> None:
        self.dtype: Any = None if dtype is None else np.dtype(dtype)
        self.shape: Shape = as_shape(shape)

    def _has_own(self, *names: str) -> bool:
        return any(getattr(type(self), x) is not getattr(LinearOperator, x) for x in names)

    def _matvec(self, x: Any) -> Any:
        if not self._has_own("_matmat"):
            raise NotImplementedError("the operator needs _matvec or _matmat")
        return self._matmat(x.reshape(-1, 1))

    def _matmat(self, X: Any) -> Any:
        return _by_columns(self.matvec, X, self.shape[0])

    def _rmatvec(self, x: Any) -> Any:
        if self._has_own("_adjoint"):
            return self.H.matvec(x)
        if not self._has_own("_rmatmat"):
            raise NotImplementedError("the operator has no rmatvec")
        return self._rmatmat(x.reshape(-1, 1))

    def _rmatmat(self, X: Any) -> Any:
        if self._has_own("_adjoint"):
            return self.H.matmat(X)
        return _by_columns(self.rmatvec, X, self.shape[1])

    def _adjoint(self) -> "LinearOperator":
        functions = self.rmatvec, self.matvec, self.rmatmat
        return _FromFunctions(self.shape[::-1], *functions, self.dtype, self.matmat)

    def _frozen(self) -> Function:
        """The product with a vector. A record of Arrays lets a solver's steps be replayed."""
        return lambda x: self.matvec(x.copy()).copy()  # Users' code may write to either.

    def matvec(self, x: Any) -> Any:
        """The product with a vector."""
        return _product(self._matvec, self.shape, x, is_vector=True)

    def rmatvec(self, x: Any) -> Any:
        """The adjoint's product with a vector."""
        return _product(self._rmatvec, self.shape[::-1], x, is_vector=True)

    def matmat(self, X: Any) -> Any:
        """The product with a matrix."""
        return _product(self._matmat, self.shape, X, is_vector=False)

    def rmatmat(self, X: Any) -> Any:
        """The adjoint's product with a matrix."""
        return _product(self._rmatmat, self.shape[::-1], X, is_vector=False)

    def adjoint(self) -> "LinearOperator":
        """The conjugate transpose.

        Returns
        -------
        LinearOperator
            It is also `H`.
        """
        return self._adjoint()

    def transpose(self) -> "LinearOperator":
        """The transpose.

        Returns
        -------
        LinearOperator
            It is also `T`.
        """
        return _combined(self.shape[::-1], lambda x, a: (a @ x.conj()).conj(), self.H)

    H = property(adjoint, doc="The conjugate transpose.")
    T = property(transpose, doc="The transpose.")

    def dot(self, x: Any) -> Any:
        """The product with a vector, a matrix, another operator or a number.

        Parameters
        ----------
        x : array_like, LinearOperator or number
            With the last two, the result is an operator.
        """
        if isinstance(x, LinearOperator) or issparse(x):
            return _chained(self, aslinearoperator(x))
        if not xp.ndim(x):
            functions = (lambda v: x * (self @ v), lambda v: x.conjugate() * (self.H @ v))
            return _of_products(
                self.shape, *functions, _common(_dtype_of(self), getattr(x, "dtype", x))
            )
        return self.matvec(x) if xp.shape(x)[1:] in ((), (1,)) else self.matmat(x)

    __mul__ = __call__ = dot

    def __rmul__(self, x: Any) -> Any:
        if issparse(x):
            return aslinearoperator(x) @ self
        return (self.T @ xp.transpose(x)).T if xp.ndim(x) else self * x

    def __matmul__(self, x: Any) -> Any:
        return self * _no_scalar(x)

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_no_scalar(x))

    def __truediv__(self, x: Any) -> Any:
        if not _is_scalar(x):
            raise ValueError("an operator can be divided only by a number")
        return self * (1 / x)

    def __neg__(self) -> Any:
        return self * -1

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, LinearOperator):
            return NotImplemented
        if other.shape != self.shape:
            raise ValueError(f"can't add operators of shapes {self.shape} and {other.shape}")
        return _combined(self.shape, lambda x, a, b: a @ x + b @ x, self, other)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __pow__(self, power: int) -> Any:
        if self.shape[0] != self.shape[1] or not isinstance(power, int | np.integer) or power < 0:
            raise ValueError(f"no power {power} of an operator of shape {self.shape}")

        def apply(x: Any, a: LinearOperator) -> Any:
            return functools.reduce(lambda y, _: a @ y, range(power), x.copy())

        return _combined(self.shape, apply, self)

    def __repr__(self) -> str:
        return f"<LinearOperator of {self.dtype}, shape {self.shape}>"


def _is_scalar(x: Any) -> bool:
    return np.isscalar(x) or getattr(x, "ndim", None) == 0


def _no_scalar(x: Any) -> Any:
    if _is_scalar(x):
        raise ValueError("matmul: an operand is a scalar; use * to scale")
    return x


def _product(function: Function, shape: Shape, x: Any, is_vector: bool) -> Any:
    x = x if isinstance(x, Array) else np.asarray(x)
    is_allowed = x.shape[1:] in ((), (1,)) if is_vector else x.ndim == 2
    if not is_allowed or x.shape[:1] != shape[1:]:
        raise ValueError(f"dimension mismatch of an operator of shape {shape} and shape {x.shape}")
    y = function(x)
    if isinstance(x, Array):
        y = xp.asarray(y, device=x.device)
    else:
        y = y.get() if isinstance(y, Array) else np.asarray(y)
    return y.reshape(shape[0], *x.shape[1:])


def _by_columns(function: Function, X: Any, rows: int) -> Any:
    columns = [function(column).copy() for column in X.T]
    return np.stack(columns, 1) if columns else np.zeros((rows, 0), X.dtype)


def _common(*dtypes: Any) -> Any:
    return promotion.common(xp.current_device(), *dtypes)


def _dtype_of(a: LinearOperator) -> Any:
    """If it is unknown, that of a product with the narrowest floats."""
    return a.matvec(xp.zeros(a.shape[1], np.float32)).dtype if a.dtype is None else a.dtype


class _FromFunctions(LinearOperator):
    def __init__(
        self,
        shape: Any,
        matvec: Any,
        rmatvec: Any = None,
        matmat: Any = None,
        dtype: Any = None,
        rmatmat: Any = None,
    ) -> None:
        super().__init__(dtype, shape)
        self._functions = matvec, rmatvec, matmat, rmatmat
        self.dtype = _dtype_of(self)

    def _matvec(self, x: Any) -> Any:
        return self._functions[0](x)

    def _rmatvec(self, x: Any) -> Any:
        if self._functions[1] is None:
            raise NotImplementedError("the operator has no rmatvec")
        return self._functions[1](x)

    def _matmat(self, X: Any) -> Any:
        return (self._functions[2] or super()._matmat)(X)

    def _rmatmat(self, X: Any) -> Any:
        return (self._functions[3] or super()._rmatmat)(X)


def _of_products(shape: Any, product: Function, adjoint: Function, dtype: Any) -> LinearOperator:
    return _FromFunctions(shape, product, adjoint, product, dtype, adjoint)


def _combined(shape: Any, apply: Callable[..., Any], *parts: LinearOperator) -> LinearOperator:
    """For a combination whose adjoint is the same one of the parts' adjoints."""
    dtype = _common(*map(_dtype_of, parts))
    return _of_products(
        shape, lambda x: apply(x, *parts), lambda x: apply(x, *(a.H for a in parts)), dtype
    )


def _chained(a: LinearOperator, b: LinearOperator) -> LinearOperator:
    if a.shape[1] != b.shape[0]:
        raise ValueError(f"dimension mismatch of operators of shapes {a.shape} and {b.shape}")
    shape, dtype = (a.shape[0], b.shape[1]), _common(_dtype_of(a), _dtype_of(b))
    return _of_products(shape, lambda x: a @ (b @ x), lambda x: b.H @ (a.H @ x), dtype)


class _Dense(NamedTuple):
    matrix: Array

    def __call__(self, x: Array) -> Array:
        return self.matrix @ x


class Matrix(LinearOperator):
    """That of a dense Array or a sparse array."""

    def __init__(self, A: Any) -> None:
        super().__init__(A.dtype, A.shape)
        self.A = A

    def _matmat(self, X: Any) -> Any:
        return self.A @ X

    def _matvec(self, x: Any) -> Any:
        return self.A @ x

    def _adjoint(self) -> LinearOperator:
        return Matrix(self.A.T.conj() if self.A.dtype.kind == "c" else self.A.T)

    def _frozen(self) -> Function:
        if isinstance(a := self.A, Array):
            return _Dense(a)
        pattern, order = a._pattern.along(a._axis)
        return products.product_of(pattern, order, a.data, math.inf)


class Recorded(LinearOperator):
    """That of two functions or records that multiply vectors: by a matrix, and by its adjoint."""

    def __init__(self, dtype: Any, shape: Any, product: Function, adjoint: Function) -> None:
        super().__init__(dtype, shape)
        self._products = product, adjoint

    def _matvec(self, x: Any) -> Any:
        return self._products[0](xp.asarray(x).reshape(-1))

    def _adjoint(self) -> LinearOperator:
        return Recorded(self.dtype, self.shape[::-1], *self._products[::-1])

    def _frozen(self) -> Function:
        return self._products[0]


class Identity(NamedTuple):
    def __call__(self, x: Array) -> Array:
        return x


@documented
def aslinearoperator(A: Any) -> LinearOperator:
    """A matrix as an operator.

    Parameters
    ----------
    A : sparse array, dense matrix or operator
        One on the host is copied to the device. Whatever has `shape` and `matvec` is an operator.

    Returns
    -------
    LinearOperator
        `A` itself, if it is one.
    """
    if isinstance(A, LinearOperator):
        return A
    if hasattr(A, "shape") and hasattr(A, "matvec"):
        optional = ("rmatvec", "matmat", "dtype", "rmatmat")
        return _FromFunctions(A.shape, A.matvec, *(getattr(A, name, None) for name in optional))
    if is_sparse(A):
        return Matrix(csr_array(A))
    return Matrix(A if isinstance(A, sparray) else xp.atleast_2d(xp.asarray(A)))


def as_square(name: str, given: Any, size: int | None = None) -> LinearOperator:
    found = aslinearoperator(given)
    if found.shape != (size or found.shape[0],) * 2:
        wanted = f"have shape {(size, size)}" if size else "be square"
        raise ValueError(f"{name} must {wanted}, got shape {found.shape}")
    return found


def float_dtype(*operands: Any) -> Any:
    """That in which a solver works on these operators and Arrays."""
    dtypes = [_dtype_of(x) if isinstance(x, LinearOperator) else x.dtype for x in operands]
    return _common(promotion.inexact(_common(*dtypes), xp.current_device()), np.float32)
