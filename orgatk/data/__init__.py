"""Instances, data sets and geometry, free of file formats and networks."""
