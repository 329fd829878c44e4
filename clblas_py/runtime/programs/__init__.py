"""The way from a template to a launched kernel: render, build, launch and record."""
