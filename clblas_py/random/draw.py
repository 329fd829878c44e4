"""One call of a distribution: its parameters, their checks, and the shape of its result."""

import operator
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from clblas_py.core.array import Array, first_array
from clblas_py.core.array_scalar import scalar_if_0d
from clblas_py.core.host import NUMBERS, as_host_array, require_plain_data
from clblas_py.core.manual import documented
from clblas_py.core.shapes import ShapeLike, as_integers
from clblas_py.functions.composing import into
from clblas_py.functions.creation import asarray, full
from clblas_py.random.stream import Stream
from clblas_py.runtime.dtypes import FLOAT32, FLOAT64, INT64
from clblas_py.runtime.memory import transfers
from clblas_py.runtime.memory.layout import Shape, broadcast_shapes
from clblas_py.runtime.programs.variables import derive, sample

Size = ShapeLike | None


class Rule(NamedTuple):
    """What a parameter must be. The test takes a number, NumPy's array or an Array."""

    words: str
    allows: Callable[[Any], Any]


# As in NumPy, the first two let NaN through, and -0.0 is negative.
POSITIVE = Rule("be positive", lambda x: (x > 0) | (x != x))
NOT_NEGATIVE = Rule("not be negative", lambda x: ~np.signbit(x) | (x != x))
COUNT = Rule("not be negative", lambda x: x >= 0)
PROBABILITY = Rule("be from 0 to 1", lambda x: (x >= 0) & (x <= 1))


class Draw:
    """A method declares all its parameters, and only then draws. So one that raises takes nothing.

    A parameter comes back as a Python number or as an Array. Host data is checked on the host.
    """

    def __init__(self, stream: Stream, name: str, size: Size) -> None:
        self.stream, self.name, self.device = stream, name, stream.device
        self.dtype = self.device.default_float
        self._has_size = size is not None
        self._out: Any = None
        self.shape: Shape = () if size is None else as_integers(name, "size", size)
        if min(self.shape, default=0) < 0:
            raise ValueError(f"{name}: size must not be negative, got {size}")

    def output(self, dtype: Any, out: Any) -> "Draw":
        """Declare the arguments `dtype` and `out`."""
        if not any(dtype is default for default in (None, float, np.float64)):
            self.dtype = np.dtype(dtype)
        if self.dtype not in (FLOAT32, FLOAT64):
            raise TypeError(f"{self.name}: dtype must be float32 or float64, got {self.dtype}")
        if out is not None:
            if not isinstance(out, Array | np.ndarray) or out.dtype != self.dtype:
                raise TypeError(f"{self.name}: out must be an array of {self.dtype}")
            if self._has_size and self.shape != out.shape:
                raise ValueError(f"{self.name}: out must have shape {self.shape}, got {out.shape}")
            self._has_size, self._out, self.shape = True, out, out.shape
        return self

    def result(self, numbers: Array) -> Array:
        return into(self.name, self._out, numbers)

    def real(self, name: str, value: Any, *rules: Rule) -> Any:
        """Declare a real parameter."""
        value = self.data(name, value)
        self.include(np.shape(sample(value)))
        return self.checked(name, value, *rules)

    def count(self, name: str, value: Any, *rules: Rule) -> Any:
        """Declare a count. As in NumPy, floats are truncated, unless they are an array's."""
        if isinstance(value, Array | np.ndarray) and value.ndim and value.dtype.kind == "f":
            raise TypeError(f"{self.name}: {name} must hold integers, got {value.dtype}")
        value = self.data(name, value)
        self.include(np.shape(sample(value)))
        if not isinstance(value, Array | np.ndarray):
            value = derive(np.int64, value)
            self.obey(name, value, COUNT, *rules)
            return derive(int, value)
        self.obey(name, value := value.astype(INT64, copy=False), COUNT, *rules)
        return asarray(value, device=self.device)

    def data(self, name: str, value: Any) -> Any:
        """A real number, NumPy's array or an Array."""
        require_plain_data(self.name, name, sample(value))
        if first_array([value]) is not None:
            value = value if type(value) is Array else asarray(value, device=self.device)
        elif value.__class__ not in NUMBERS:
            value = as_host_array(self.name, name, value)
        if np.iscomplexobj(sample(value)):
            raise TypeError(f"{self.name}: {name} must not be complex")
        return value

    def checked(self, name: str, value: Any, *rules: Rule) -> Any:
        """What `data` gave, as real numbers that obey the rules."""
        if isinstance(value, Array):
            value = asarray(value, self.dtype, device=self.device)
        elif isinstance(value, np.ndarray):
            value = value.astype(FLOAT64, copy=False)
        else:
            value = derive(float, value)
        self.obey(name, value, *rules)
        is_on_host = isinstance(value, np.ndarray)
        return asarray(value.astype(self.dtype), device=self.device) if is_on_host else value

    def include(self, shape: Shape) -> None:
        """Broadcast the result with a parameter's shape."""
        common = broadcast_shapes(self.shape, shape)
        if common is None or (self._has_size and common != self.shape):
            other = "size" if self._has_size else "shape"
            raise ValueError(f"{self.name}: can't broadcast shape {shape} to {other} {self.shape}")
        self.shape = common

    def obey(self, name: str, value: Any, *rules: Rule) -> None:
        for rule in rules:
            self.require(rule.allows(value), f"{name} must {rule.words}")

    def require(self, holds: Any, message: str, kind: type[Exception] = ValueError) -> None:
        """Raise or warn unless all elements are true. For an Array, the call waits."""
        message = f"{self.name}: {message}"

        def examine(answers: Any) -> None:
            if answers is True or np.all(answers):
                return
            if not issubclass(kind, Warning):
                raise kind(message)
            warnings.warn(message, kind, stacklevel=5)

        if isinstance(holds, Array):
            transfers.check(holds.all()._view, examine)
        else:
            examine(holds)

    def choose(self, name: str, value: Any, *options: str) -> None:
        if value not in options:
            raise ValueError(f"{self.name}: {name} must be one of {options}, got {value!r}")

    def on_device(self, value: Any) -> Any:
        """A parameter as an Array, whose arithmetic never raises."""
        if isinstance(value, Array):
            return value
        return full((), value, INT64 if isinstance(value, int) else self.dtype, device=self.device)

    def uniform(self) -> Any:
        """Numbers in [0, 1)."""
        return scalar_if_0d(self.stream.generate("uniform", self.shape, self.dtype))

    def symmetric(self) -> Any:
        """Uniform numbers in (-1, 1). None is 0, and each is as likely as its negative."""
        return 2 * self.uniform() - (1 - float(np.finfo(self.dtype).epsneg))

    def normal(self) -> Any:
        return scalar_if_0d(self.stream.generate("normal", self.shape, self.dtype))

    def exponential(self) -> Any:
        """None of the numbers is 0."""
        return scalar_if_0d(self.stream.generate("exponential", self.shape, self.dtype))

    def sample(self, sampler: str, *parameters: Any) -> Any:
        """Numbers from one of the `SAMPLERS` of `ops/philox.py`."""
        return scalar_if_0d(self.stream.sample(sampler, self.shape, self.dtype, parameters))


@documented
class Source:
    """The base of `Generator` and `RandomState`."""

    _stream: Stream

    def _draw(self, name: str, size: Size) -> Draw:
        return Draw(self._stream, name, size)

    def bytes(self, length: int) -> bytes:
        """Random bytes on the host. The call waits for them.

        Parameters
        ----------
        length : int
            Their count.

        Returns
        -------
        bytes
            Python's own type.
        """
        (length,) = self._draw("bytes", operator.index(length)).shape
        words = self._stream.generate("integer", (-(-length // 8),), INT64, range(2**64))
        return words.get().tobytes()[:length]
