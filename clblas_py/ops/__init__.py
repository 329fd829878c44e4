"""The kernel families. Each works on plain views: it chooses a Config, builds it and launches."""
