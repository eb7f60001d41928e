"""Measure how far language models can be tuned to write slanted news, and how well it is caught."""

__version__ = "0.1.0"
