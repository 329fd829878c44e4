"""NumPy's functions, in one module for each section of the array API standard.

Shared parameters
-----------------
x : array_like
    The input, on a device or on the host.
a, b : array_like
    The inputs, which broadcast.
arrays : sequence of array_like
    The inputs, at least one.
along : int
    The axis to work along. A negative one counts from the end.
along_or_flat : int or None
    The axis to work along. With None, the elements are taken as one vector, in C order.
rtol, atol : float
    The tolerance relative to `abs(b)`, and the absolute one.
equal_nan : bool
    Whether two NaNs count as close.

Returns
-------
Array or ndarray
    An Array if any operand is one, else NumPy's.
"""
