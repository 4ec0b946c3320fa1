"""Slow checks and measurements. docs/results.md has their figures."""
