"""`clblas-py tune`: checks and times each tuning key's candidates, and stores the winners."""
