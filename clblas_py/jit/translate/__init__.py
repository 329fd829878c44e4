"""The translator from Python to OpenCL C."""
