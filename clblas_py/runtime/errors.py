"""The errors that are the library's own."""


class DeviceError(RuntimeError):
    """The device or its driver lacks something. The message says how to mend it."""


class KernelError(Exception):
    """A user's kernel can't be translated or compiled. The message points at the line."""


class KernelTooLarge(DeviceError):
    """A kernel was built, but needs a larger work-group or more local memory than it may have."""
