"""Matrix-vector kernels for dense, band and packed storage."""
