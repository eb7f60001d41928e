"""Detectors of machine-written text: one file per family."""
