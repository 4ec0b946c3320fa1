"""Segmentation scores, and distances between sets of images."""
