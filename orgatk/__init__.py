"""Outline every organoid in brightfield images, overlaps included, from a few labels."""

__version__ = "0.1.0"
