"""Recorded work: the tape on which it waits, the passes that fuse it, and their cache."""
