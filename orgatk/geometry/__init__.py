"""Where masks lie: warps, overlaps and outlines."""
