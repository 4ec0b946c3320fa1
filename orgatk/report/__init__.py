"""A page, or a folder of pictures, to check outlines and tracks by."""
