"""From a camera's pixels to what a network sees."""
