"""NumPy's functions, in one module for each section of the array API standard.

Shared parameters
-----------------
x : array_like
    The input, on a device or on the host.
a, b : array_like
    The inputs, which broadcast.
rtol, atol : float
    The tolerance relative to `abs(b)`, and the absolute one.
equal_nan : bool
    Whether two NaNs count as close.
"""
