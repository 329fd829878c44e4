"""NumPy's functions, in modules that follow the sections of NumPy's reference.

Shared parameters
-----------------
a, b, x, y, x1, x2, m, v, A, ar, ar1, ar2, arr, ary, array, val : array_like
    An input, on a device or on the host.
arrays, tup, arys : sequence of array_like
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
    NumPy's if an operand is and none is an Array, else an Array.
"""
