"""`@compile`: a function is recorded once, its work is fused, and later calls replay it."""
