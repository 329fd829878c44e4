"""Times the library beside its peers: `python -m benchmarks`."""

import os

# These pin OpenBLAS to kernels that may be half as fast as its best. It reads them as it loads.
for _pin in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_pin, None)
