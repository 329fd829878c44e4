"""Tuning files, and the choice among a kernel's candidates."""
