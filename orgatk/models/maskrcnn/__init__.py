"""Mask R-CNN with an overlap judge and a decomposition branch."""
