"""Statistics in NumPy, and their torchmetrics wrappers."""
