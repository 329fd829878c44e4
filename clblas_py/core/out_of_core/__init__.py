"""Host operands that pass through a device in tiles."""
