"""Devices, memory, strided views, and the way from a template to a launched kernel."""
