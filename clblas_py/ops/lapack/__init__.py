"""Factorizations, on stacks of matrices: every view has the shape (count, rows, columns)."""
