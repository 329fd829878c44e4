"""`Array`, the functions in NumPy's style, and the way of operands into a call and out."""
