import sys

from clblas_py.cli import main

sys.exit(main())
