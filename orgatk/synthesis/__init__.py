"""From outlines to images."""
