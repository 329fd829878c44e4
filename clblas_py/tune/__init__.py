"""`clblas-py tune`: checks and times the candidates of every slot, and stores the winners."""
