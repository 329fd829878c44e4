"""NumPy's names that are left out, and why."""

_REASONS = {
    "a device holds only numbers, and no strings": "bytes_ char character str_ strings",
    "a device holds only numbers, and no dates": """busday_count busday_offset busdaycalendar
        datetime64 datetime_as_string datetime_data is_busday isnat timedelta64""",
    "a device holds only numbers, and no Python objects": "object_",
    "a device holds only numbers, and no records": "flexible rec recarray record void",
    "OpenCL has no long double": "clongdouble complex192 complex256 float96 float128 longdouble",
    "an Array has no subclasses; use two axes and @": "asmatrix bmat matrix",
    "an Array has no subclasses; use where, or the functions that skip NaN": "ma",
    "polynomial classes hold their coefficients on the host; use polyfit and polyval": (
        "poly1d polynomial"
    ),
    "it visits elements on the host; use whole arrays, or clblas_py.elementwise": (
        "nditer nested_iters"
    ),
    "a bit generator makes numbers one by one on the host; pass the seed to default_rng": (
        "BitGenerator MT19937 PCG64 PCG64DXSM Philox SFC64 bit_generator"
    ),
    "it is a tool for building or testing NumPy": "ctypeslib f2py get_include test",
    "a device's memory has no address on the host; use DLPack or to_pyopencl": "ctypes data",
    "no Array owns the memory that views share; use shares_memory": "base",
}
LEFT_OUT = {name: reason for reason, names in _REASONS.items() for name in names.split()}


def not_offered(name: str) -> str:
    return f"{name} is not offered for Arrays: {LEFT_OUT.get(name, 'copy the data with get()')}"


class LeftOut:
    """An attribute of a class that raises, and says why."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> None:
        raise AttributeError(not_offered(self._name))
