"""Finished runs, shown to people."""
