"""Finding devices, what they can do, and checks of their drivers."""
