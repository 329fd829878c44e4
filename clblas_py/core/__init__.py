"""`Array`, and the way of a call's operands to a device and back."""
