"""Strided views of device memory, their allocation, and copies to and from the host."""
