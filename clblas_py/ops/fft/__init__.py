"""FFTs of any length along the last axis of a view."""
