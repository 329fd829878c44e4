"""What to say of a name that NumPy has and this package lacks."""

# Each call of NumPy's, and ours that gives the same result.
INSTEAD = {
    "add.accumulate(x)": "cumsum(x, axis=0)",
    "add.reduce(x)": "sum(x, axis=0)",
    "append(x, y)": "concatenate([x, y], axis=None)",
    "argwhere(x)": "stack(nonzero(x), axis=1)",
    "average(x)": "mean(x)",
    "column_stack([u, v])": "stack([u, v], axis=1)",
    "digitize(x, rising)": "searchsorted(rising, x, 'right')",
    "eig(hermitian)": "linalg.eigh(hermitian)",
    "eigvals(hermitian)": "linalg.eigvalsh(hermitian)",
    "identity(n)": "eye(n)",
    "inner(x, y)": "tensordot(x, y, (-1, -1))",
    "maximum.reduce(x)": "max(x, axis=0)",
    "minimum.reduce(x)": "min(x, axis=0)",
    "multiply.accumulate(x)": "cumprod(x, axis=0)",
    "multiply.outer(x, y)": "tensordot(x, y, 0)",
    "multiply.reduce(x)": "prod(x, axis=0)",
}


def not_offered(name: str) -> str:
    """A name that merely looks like one of ours gets no hint, since it means something else."""
    hints = (
        f"for {x} use clblas_py's {y}, or " for x, y in INSTEAD.items() if x.startswith(f"{name}(")
    )
    return f"{name} is not offered for Arrays; {''.join(hints)}copy the data to the host with get()"
