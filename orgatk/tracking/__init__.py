"""One id for each organoid through a time-lapse."""
