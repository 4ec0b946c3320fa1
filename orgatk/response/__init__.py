"""From outlines to a curve for each well, and from those to an EC50 for each compound."""
