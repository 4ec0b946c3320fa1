"""Data sets cut, joined and tidied."""
