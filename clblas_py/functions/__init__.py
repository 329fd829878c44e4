"""NumPy's functions, in one module for each section of the array API standard."""
