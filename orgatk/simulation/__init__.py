"""Simulated wells of organoids, with exact, overlapping truth."""
