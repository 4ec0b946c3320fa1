"""From a trained segmenter to instances."""
