"""Images as planes of the files that cameras and microscopes write."""
